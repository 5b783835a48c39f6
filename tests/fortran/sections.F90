#include "interface.inc"

! Array sections and what else needs a module, on two ranks. It is compiled with optimisation.
program sections
  use support
  implicit none
  integer, asynchronous :: in(6, 5), out(6, 5)
  integer :: expected(6, 5)
  HANDLE(MPI_Request) :: requests(2)

  call start()
  CHECK(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING)
  call test_point_to_point()
  call test_local_variable()
  call test_components()
  call test_unlimited(out(1, :))
  call test_partitions()
  call test_reductions()
  call test_gaps()
  call test_one_sided()
  call test_files()
  call test_refusals()
#ifdef USE_MPI_F08
  call test_large_counts()
#else
  call test_old_profiler()
#endif
  call finish()

contains

  function values_of(rank) result(values)
    integer, intent(in) :: rank
    integer :: values(6, 5)
    values = reshape(up_to(30), shape(values)) + 100*rank
  end function

  subroutine reset()
    out = values_of(me)
    in = 0
    expected = 0
  end subroutine

  subroutine wait_for(count)
    integer, intent(in) :: count
    call MPI_Waitall(count, requests, MPI_STATUSES_IGNORE, ierror)
  end subroutine

  subroutine test_point_to_point()
    HANDLE(MPI_Datatype) :: every_other
    STATUS(status)
    integer :: count, theirs(6, 5)
    theirs = values_of(other)
    call reset()
    call MPI_Irecv(in(1:5:2, 2:4), 9, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Isend(buf=out(6:1:-1, 1:3:2), count=7, datatype=MPI_INTEGER, dest=other, tag=0, &
                   comm=MPI_COMM_WORLD, request=requests(2), ierror=ierror)
    call MPI_Wait(requests(1), status, ierror)
    call wait_for(2)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    expected(1:5:2, 2:4) = reshape([theirs(6:1:-1, 1), theirs(6, 3), 0, 0], [3, 3])
    CHECK(all(in == expected) .and. count == 7)

    ! A datatype counts the section's elements, not the array's.
    call reset()
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, every_other, ierror)
    call MPI_Type_commit(every_other, ierror)
    call MPI_Send_init(out(2, :), 1, every_other, other, 0, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Recv_init(in(3, :), 3, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Type_free(every_other, ierror)
    out = -out
    call MPI_Startall(2, requests, ierror)
    call wait_for(2)
    expected(3, 1:3) = -theirs(2, 1:5:2)
    CHECK(all(in == expected))
    call MPI_Request_free(requests(1), ierror)
    call MPI_Request_free(requests(2), ierror)
  end subroutine

  ! The compiler must not assume that the wait leaves it alone.
  subroutine test_local_variable()
    integer, asynchronous :: value
    value = -1
    call MPI_Irecv(value, 1, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), ierror)
    CHECK(value == -1)
    call MPI_Send(me, 1, MPI_INTEGER, other, 0, MPI_COMM_WORLD, ierror)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
    CHECK(value == other)
  end subroutine

  ! With MPICH's modules, the compiler passes a copy of a section of components.
  subroutine test_components()
    type particle
      real(8) :: mass
      integer :: number
    end type
    type(particle), asynchronous, target :: particles(4)
    integer, pointer, asynchronous :: numbers(:)
    character(3), asynchronous :: words(4)
#ifndef MPICH_MODULES
    particles = particle(1.5, 0)
    numbers => particles%number
    call MPI_Irecv(numbers, 4, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Send(up_to(4), 4, MPI_INTEGER, other, 0, MPI_COMM_WORLD, ierror)
    call wait_for(1)
    CHECK(all(particles%number == up_to(4)) .and. all(particles%mass == 1.5))

    particles%number = 0
    call MPI_Irecv(particles%number, 4, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Send(up_to(4), 4, MPI_INTEGER, other, 0, MPI_COMM_WORLD, ierror)
    call wait_for(1)
    CHECK(all(particles%number == up_to(4)) .and. all(particles%mass == 1.5))
#endif

    words = merge(['abc', 'def', 'ghi', 'jkl'], '---', me == 0)
    call MPI_Ibcast(words(::2), 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, requests(1), ierror)
    call wait_for(1)
    CHECK(me == 0 .or. all(words == ['abc', '---', 'gh-', '---']))
  end subroutine

  subroutine test_unlimited(values)
    class(*) :: values(:)
    call reset()
    call MPI_Allreduce(MPI_IN_PLACE, values, 5, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, ierror)
    expected = values_of(me)
    expected(1, :) = expected(1, :) + 100*other
    CHECK(all(out == expected))
  end subroutine

  subroutine test_partitions()
#ifdef MPICH_MODULES
    integer(MPI_COUNT_KIND), parameter :: count = 3
#else
    integer, parameter :: count = 3
#endif
    call reset()
    call MPI_Psend_init(in(1:3, :), 5, count, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1), &
                        ierror)
    call MPI_Precv_init(out(1:5:2, :), 5, count, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &
                        requests(2), ierror)
    call MPI_Startall(2, requests, ierror)
    in = -values_of(0)
    call MPI_Pready_range(0, 4, requests(1), ierror)
    call wait_for(2)
    expected = values_of(me)
    expected(1:5:2, :) = in(1:3, :)
    CHECK(all(out == expected))
    call MPI_Request_free(requests(1), ierror)
    call MPI_Request_free(requests(2), ierror)
  end subroutine

  subroutine test_reductions()
    integer :: sums(6, 5), round
    sums = values_of(0) + values_of(1)
    call reset()
    call MPI_Allreduce(out(2, :), in(5:1:-1, 3), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    expected(5:1:-1, 3) = sums(2, :)
    CHECK(all(in == expected))

    call MPI_Iallreduce(MPI_IN_PLACE, out(::2, ::2), 9, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1), ierror)
    call wait_for(1)
    expected = values_of(me)
    expected(::2, ::2) = sums(::2, ::2)
    CHECK(all(out == expected))

    call reset()
    call MPI_Allreduce_init(out(1, :), in(6, :), 5, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, MPI_INFO_NULL, &
                            requests(1), ierror)
    do round = 1, 3
      out(1, :) = round*up_to(5) + me
      call MPI_Start(requests(1), ierror)
      call wait_for(1)
      expected(6, :) = round*up_to(5) + 1
      CHECK(all(in == expected))
    end do
    call MPI_Request_free(requests(1), ierror)

    call MPI_Reduce_local(out(1, :), in(6, :), 5, MPI_INTEGER, MPI_MIN, ierror)
    CHECK(all(in(6, :) == out(1, :)))
  end subroutine

  ! What a collective does not write stays the program's to change.
  subroutine test_gaps()
    integer, asynchronous :: counts(2), places(2)
    counts = 2
    places = [3, 0]
    call reset()
    if (me == 1) call MPI_Recv(in, 0, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Iallgatherv(out(1, :), 2, MPI_INTEGER, in(2, :), counts, places, MPI_INTEGER, MPI_COMM_WORLD, &
                         requests(1), ierror)
    in(2, 3) = -1
    if (me == 0) call MPI_Send(out, 0, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, ierror)
    call wait_for(1)
    expected(2, :) = [101, 107, -1, 1, 7]
    CHECK(all(in == expected))
  end subroutine

  subroutine test_one_sided()
    HANDLE(MPI_Win) :: window
    integer, asynchronous :: exposed(5)
    integer :: theirs(6, 5)
    theirs = values_of(other)
    call reset()
    exposed = 1000
    call MPI_Win_create(exposed, 20_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, ierror)
    call MPI_Win_fence(0, window, ierror)
    call MPI_Accumulate(out(3, :), 5, MPI_INTEGER, other, 0_wide, 5, MPI_INTEGER, MPI_SUM, window, ierror)
    call MPI_Win_fence(0, window, ierror)
    call MPI_Get(in(4, :), 5, MPI_INTEGER, other, 0_wide, 5, MPI_INTEGER, window, ierror)
    call MPI_Win_fence(0, window, ierror)
    expected(4, :) = 1000 + out(3, :)
    CHECK(all(exposed == 1000 + theirs(3, :)) .and. all(in == expected))
    call MPI_Win_free(window, ierror)
  end subroutine

  subroutine test_files()
    HANDLE(MPI_File) :: file
    integer(MPI_OFFSET_KIND) :: offset
    call reset()
    call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file, ierror)
    offset = 20*me
    call MPI_File_set_view(file, offset, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL, ierror)
    call MPI_File_iwrite(file, out(2, :), 5, MPI_INTEGER, requests(1), ierror)
    call wait_for(1)
    call MPI_File_read_at_all_begin(file, 0_MPI_OFFSET_KIND, in(5, :), 5, MPI_INTEGER, ierror)
    call MPI_File_read_at_all_end(file, in(5, :), MPI_STATUS_IGNORE, ierror)
    expected(5, :) = out(2, :)
    CHECK(all(in == expected))
    call MPI_File_close(file, ierror)
  end subroutine

  subroutine test_refusals()
    HANDLE(MPI_Win) :: window
    character(MPI_MAX_ERROR_STRING) :: text
    integer, allocatable :: unallocated(:, :)
    integer :: code, length
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    call MPI_Recv(in(1, :), 6, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
    call MPI_Error_string(code, text, length, ierror)
    CHECK(class_of(code) == MPI_ERR_BUFFER .and. index(text, 'array section of 20 bytes') > 0)
    call MPI_Send(in(1, :), -1, MPI_INTEGER, other, 0, MPI_COMM_WORLD, code)
    CHECK(class_of(code) == MPI_ERR_COUNT)
    call MPI_Win_create(in(1, :), 20_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, code)
    CHECK(class_of(code) == MPI_ERR_BUFFER)
    ! Only the root needs room.
    if (me == 0) allocate (unallocated(1, 2))
    call MPI_Gather(me, 1, MPI_INTEGER, unallocated, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, code)
    CHECK(code == MPI_SUCCESS)
  end subroutine

#ifdef USE_MPI_F08
  subroutine test_large_counts()
    integer(MPI_COUNT_KIND), parameter :: large = 5000000000_MPI_COUNT_KIND, five = 5
    integer(MPI_COUNT_KIND) :: count
    integer :: small, array(MPI_STATUS_SIZE)
    type(MPI_Datatype) :: huge_type
    type(MPI_Status) :: status
    type(c_ptr) :: address
    integer(wide) :: automatic
    call MPI_Type_contiguous(large, MPI_BYTE, huge_type)
    call MPI_Type_size(huge_type, count)
    call MPI_Type_size(huge_type, small)
    CHECK(count == large .and. small == MPI_UNDEFINED)
    call MPI_Type_free(huge_type)

    call reset()
    call MPI_Sendrecv(out(1, :), five, MPI_INTEGER, me, 3, in(2, :), five, MPI_INTEGER, me, 3, MPI_COMM_WORLD, status)
    call MPI_Get_count(status, MPI_INTEGER, count)
    call MPI_Status_f082f(status, array)
    CHECK(all(in(2, :) == out(1, :)) .and. count == 5 .and. array(MPI_TAG) == 3)
    call MPI_Get_address(MPI_BUFFER_AUTOMATIC, automatic)
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(out(3, :), 5, MPI_INTEGER, me, 0, MPI_COMM_WORLD)
    call MPI_Recv(in(3, :), 5, MPI_INTEGER, me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Buffer_detach(address, small)
    CHECK(all(in(3, :) == out(3, :)) .and. transfer(address, automatic) == automatic)
  end subroutine
#else
  ! A profiling library that knows only the names of mpif.h sees the module's calls too.
  subroutine test_old_profiler()
    call reset()
    call MPI_Exscan(out(1, :), in(1, :), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    CHECK(profiled_calls == 1 .and. in(1, 2) == merge(7, 0, me == 1))
  end subroutine
#endif
end program

#ifdef USE_MPI
subroutine MPI_Exscan(in, out, count, datatype, op, comm, ierror)
  use support, only: profiled_calls
  implicit none
  integer :: in(*), out(*), count, datatype, op, comm, ierror
  profiled_calls = profiled_calls + 1
  call PMPI_Exscan(in, out, count, datatype, op, comm, ierror)
end subroutine
#endif
