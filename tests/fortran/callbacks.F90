#include "interface.inc"

! Callbacks, and what passes between Fortran and c_side.c.
module callbacks
  use support
  implicit none
  integer :: last_object, last_code
  integer(wide) :: deleted

  interface
    subroutine set_in_c(comm, keyval, address) bind(C)
      import
      integer(c_int), value :: comm, keyval
      integer(c_intptr_t) :: address
    end subroutine
    integer(c_intptr_t) function read_in_c(comm, keyval, bytes) bind(C)
      import
      integer(c_int), value :: comm, keyval, bytes
    end function
    integer(c_int) function make_keyval_in_c() bind(C)
      import
    end function
    integer(c_int) function source_in_c(status) bind(C)
      import
      type(*) :: status
    end function
    integer(c_int) function c_barriers() bind(C)
      import
    end function
    integer(c_int) function c_scans() bind(C)
      import
    end function
  end interface

contains

  ! Appends decimal digits, so it does not commute.
  subroutine append(left_address, right_address, count, datatype)
#ifdef USE_MPI_F08
    type(c_ptr), value :: left_address, right_address
#else
    integer, target :: left_address(*), right_address(*)
#endif
    integer, pointer :: left(:), right(:)
    integer :: count
    HANDLE(MPI_Datatype) :: datatype
#ifdef USE_MPI_F08
    call c_f_pointer(left_address, left, [count])
    call c_f_pointer(right_address, right, [count])
#else
    left => left_address(:count)
    right => right_address(:count)
#endif
    CHECK(datatype == MPI_INTEGER)
    right = 10*left + right
  end subroutine

  subroutine test_operation()
    HANDLE(MPI_Op) :: op
    integer :: results(2)
    logical :: commutes
    call MPI_Op_create(append, .false., op, ierror)
    call MPI_Op_commutative(op, commutes, ierror)
    call MPI_Allreduce([1, 3] + me, results, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    CHECK(all(results == [12, 34]) .and. .not. commutes)
    call MPI_Op_free(op, ierror)
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    last_object = NUMBER(comm)
    last_code = code
  end subroutine

  subroutine test_error_handler()
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Comm) :: comm
    integer :: code
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(comm, handler, ierror)
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Send(me, 1, MPI_INTEGER, 2, 0, comm, code)
    CHECK(class_of(code) == MPI_ERR_RANK .and. last_code == code .and. last_object == NUMBER(comm))
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine add_state(comm, keyval, state, in, out, flag, code)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, code
    integer(wide) :: state, in, out
    logical :: flag
    CHECK(comm == MPI_COMM_SELF)
    last_code = keyval
    out = in + state
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, keyval, value, state, code)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, code
    integer(wide) :: value, state
    CHECK(state == 7)
    last_object = NUMBER(comm)
    last_code = keyval
    deleted = value
    code = MPI_SUCCESS
  end subroutine

  integer(wide) function attribute(comm, keyval)
    HANDLE(MPI_Comm), intent(in) :: comm
    integer, intent(in) :: keyval
    logical :: flag
    call MPI_Comm_get_attr(comm, keyval, attribute, flag, ierror)
    if (.not. flag) attribute = -1
  end function

  subroutine test_attributes()
    integer(wide), parameter :: large = 2_wide**40
    HANDLE(MPI_Comm) :: copy
    integer :: adding, same, dropped, from_c
    integer(wide) :: address
    call MPI_Comm_create_keyval(add_state, note_deletion, adding, 7_wide, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, same, 0_wide, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, dropped, 0_wide, ierror)
    from_c = make_keyval_in_c()
    call MPI_Comm_set_attr(MPI_COMM_SELF, adding, large, ierror)
    call MPI_Comm_set_attr(MPI_COMM_SELF, dropped, large, ierror)
    call MPI_Comm_set_attr(MPI_COMM_SELF, from_c, -large, ierror)
    call set_in_c(NUMBER(MPI_COMM_SELF), same, address)
    call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
    call MPI_Comm_delete_attr(MPI_COMM_SELF, from_c, ierror)

    CHECK(attribute(copy, adding) == large + 7 .and. last_code == adding)
    CHECK(read_in_c(NUMBER(copy), adding, 8) == large + 7)
    CHECK(attribute(copy, dropped) == -1)
    CHECK(attribute(copy, from_c) == -large)
    CHECK(attribute(copy, same) == address)
    CHECK(read_in_c(NUMBER(copy), same, 4) == 42)
    CHECK(attribute(MPI_COMM_WORLD, MPI_IO) == MPI_ANY_SOURCE)
    call MPI_Comm_free(copy, ierror)
    CHECK(deleted == large + 7)
    call MPI_Comm_free_keyval(adding, ierror)
    CHECK(adding == MPI_KEYVAL_INVALID)
  end subroutine

#ifndef USE_MPI_F08
  subroutine test_narrow_attributes()
    integer :: keyval, copy, value
    logical :: flag
    call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, keyval, 0, ierror)
    call MPI_Attr_put(MPI_COMM_WORLD, keyval, -5, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Attr_get(copy, keyval, value, flag, ierror)
    CHECK(flag .and. value == -5)
    CHECK(attribute(copy, keyval) == -5)
    CHECK(read_in_c(copy, keyval, 4) == -5)
    call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
    CHECK(value >= 32767 .and. value == attribute(MPI_COMM_WORLD, MPI_TAG_UB))
    call MPI_Comm_free(copy, ierror)
  end subroutine
#endif

  subroutine query_request(state, status, code)
    integer(wide) :: state
    STATUS(status)
    integer :: code
    FIELD(status, MPI_TAG) = int(state)
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, code)
  end subroutine

  subroutine free_request(state, code)
    integer(wide) :: state
    integer :: code
    state = -state
    code = MPI_SUCCESS
  end subroutine

  subroutine cancel_request(state, complete, code)
    integer(wide) :: state
    logical :: complete
    integer :: code
    if (.not. complete) state = state + 1
    code = MPI_SUCCESS
  end subroutine

  subroutine test_generalized_request()
    integer(wide), volatile :: state
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer :: count
    state = 8
    call MPI_Grequest_start(query_request, free_request, cancel_request, state, request, ierror)
    call MPI_Cancel(request, ierror)
    call MPI_Grequest_complete(request, ierror)
    call MPI_Wait(request, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    CHECK(FIELD(status, MPI_TAG) == 9 .and. count == 3 .and. state == -9)
    FIELD(status, MPI_SOURCE) = 77
#ifdef USE_MPI_F08
    CHECK(source_in_c(status) == 77)
    CHECK(source_in_c(MPI_STATUS_IGNORE) == -1)
#else
    CHECK(source_in_c(status(1)) == 77)
    CHECK(source_in_c(MPI_STATUS_IGNORE(1)) == -1)
#endif
  end subroutine

  subroutine four_bytes(datatype, extent, state, code)
    HANDLE(MPI_Datatype) :: datatype
    integer(wide) :: extent, state
    integer :: code
    CHECK(datatype == MPI_INTEGER .and. state == 100)
    extent = 4
    code = MPI_SUCCESS
  end subroutine

  subroutine write_shifted(user_address, datatype, count, file_address, position, state, code)
    type(c_ptr), value :: user_address, file_address
    HANDLE(MPI_Datatype) :: datatype
    integer :: count, code
    integer(MPI_OFFSET_KIND) :: position
    integer(wide) :: state
    integer, pointer :: user(:), file(:)
    CHECK(datatype == MPI_INTEGER)
    call c_f_pointer(user_address, user, [position + count])
    call c_f_pointer(file_address, file, [count])
    file = user(position + 1:) + int(state)
    code = MPI_SUCCESS
  end subroutine

  subroutine test_files()
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Datatype) :: etype, filetype
    character(MPI_MAX_DATAREP_STRING) :: representation
    integer(MPI_OFFSET_KIND) :: offset
    integer :: values(2), code
    call MPI_File_open(MPI_COMM_WORLD, 'missing', MPI_MODE_RDONLY, MPI_INFO_NULL, file, code)
    CHECK(class_of(code) == MPI_ERR_NO_SUCH_FILE .and. file == MPI_FILE_NULL)
    call MPI_Register_datarep('shifted ', MPI_CONVERSION_FN_NULL, write_shifted, four_bytes, 100_wide, ierror)
    call MPI_File_open(MPI_COMM_WORLD, 'data  ', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file, ierror)
    offset = 8*me
    call MPI_File_set_view(file, offset, MPI_INTEGER, MPI_INTEGER, 'shifted', MPI_INFO_NULL, ierror)
    call MPI_File_write(file, up_to(2), 2, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, values, 2, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_get_view(file, offset, etype, filetype, representation, ierror)
    CHECK(all(values == [101, 102]) .and. representation == 'shifted' .and. etype == MPI_INTEGER)
    call MPI_File_close(file, ierror)
    CHECK(file == MPI_FILE_NULL)
  end subroutine

  ! Both languages replace MPI_Barrier, and C alone replaces MPI_Scan.
  subroutine test_profiling()
    integer :: total
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    CHECK(profiled_calls == 1 .and. c_barriers() == 0)
    call MPI_Scan(1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    CHECK(c_scans() == 1 .and. total == me + 1)
  end subroutine
end module

#ifdef USE_MPI_F08
subroutine MPI_Barrier_f08(comm, ierror)
  use mpi_f08, only: MPI_Comm, PMPI_Barrier
#else
subroutine MPI_Barrier(comm, ierror)
#endif
  use support, only: profiled_calls
  implicit none
  HANDLE(MPI_Comm), intent(in) :: comm
#ifdef USE_MPI_F08
  optional :: ierror
#endif
  integer, intent(out) :: ierror
  profiled_calls = profiled_calls + 1
  call PMPI_Barrier(comm, ierror)
end subroutine
