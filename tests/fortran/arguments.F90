#include "interface.inc"

! Each kind of argument, on two ranks.
module arguments
  use support
  implicit none

contains

  subroutine test_statuses_and_requests()
    integer :: out(3), in(3), count, done, indices(3), at
    logical :: flag
    HANDLE(MPI_Request) :: requests(3), many(100)
    HANDLE(MPI_Message) :: message
    STATUS(status)
    STATUSES(statuses, 3)
    out = up_to(3) + 10*me
    call MPI_Sendrecv(out, 2, MPI_INTEGER, other, 5, in, 3, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, &
                      MPI_COMM_WORLD, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    CHECK(all(in(1:2) == up_to(2) + 10*other) .and. count == 2)
    CHECK(FIELD(status, MPI_SOURCE) == other .and. FIELD(status, MPI_TAG) == 5)

    requests = MPI_REQUEST_NULL
    call MPI_Irecv(in, 3, MPI_INTEGER, other, 6, MPI_COMM_WORLD, requests(3), ierror)
    call MPI_Send(out, 3, MPI_INTEGER, other, 6, MPI_COMM_WORLD, ierror)
    call MPI_Waitany(3, requests, at, MPI_STATUS_IGNORE, ierror)
    CHECK(at == 3 .and. requests(3) == MPI_REQUEST_NULL)
    call MPI_Testany(3, requests, at, flag, status, ierror)
    CHECK(at == MPI_UNDEFINED .and. flag)
    call MPI_Irecv(in, 3, MPI_INTEGER, other, 7, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Send(out, 3, MPI_INTEGER, other, 7, MPI_COMM_WORLD, ierror)
    call MPI_Waitsome(3, requests, done, indices, statuses, ierror)
    CHECK(done == 1 .and. indices(1) == 2 .and. FIELD_AT(statuses, 1, MPI_TAG) == 7)

    do at = 1, size(many)
      call MPI_Isend(out, 1, MPI_INTEGER, other, at, MPI_COMM_WORLD, many(at), ierror)
    end do
    do at = 1, size(many)
      call MPI_Mprobe(other, MPI_ANY_TAG, MPI_COMM_WORLD, message, status, ierror)
      call MPI_Mrecv(in, 1, MPI_INTEGER, message, MPI_STATUS_IGNORE, ierror)
      CHECK(FIELD(status, MPI_TAG) == at .and. message == MPI_MESSAGE_NULL)
    end do
    call MPI_Waitall(size(many), many, MPI_STATUSES_IGNORE, ierror)
    CHECK(all(NUMBER(many) == NUMBER(MPI_REQUEST_NULL)))
    CHECK(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0 .and. FIELD_AT(MPI_STATUSES_IGNORE, 1, MPI_TAG) == 0)
  end subroutine

  subroutine test_sentinel_buffers()
    integer, volatile :: values(2)
    integer :: ones(2), places(2), integers(3), bytes
    integer(wide) :: addresses(1)
    HANDLE(MPI_Datatype) :: absolute, types(2), found(1)
    values = [me + 1, 10]
    call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    CHECK(all(values == [3, 20]))

    ones = 1
    places = [0, 4]
    types = MPI_INTEGER
    values = [1, 2] + 10*me
    call MPI_Alltoallw(MPI_IN_PLACE, ones, places, found, values, ones, places, types, MPI_COMM_WORLD, ierror)
    CHECK(all(values == [1, 11] + me))

    call MPI_Get_address(values(2), addresses(1), ierror)
    call MPI_Type_create_struct(1, ones, addresses, types, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
    CHECK(values(2) == 12)
    call MPI_Type_get_contents(absolute, 3, 1, 1, integers, addresses, found, ierror)
    CHECK(found(1) == MPI_INTEGER .and. MPI_Aint_diff(MPI_Aint_add(addresses(1), 3_wide), addresses(1)) == 3)
    call MPI_Type_free(absolute, ierror)
    CHECK(absolute == MPI_DATATYPE_NULL)
#ifndef LACKS_SIZEOF
    call MPI_Sizeof(addresses, bytes, ierror)
    CHECK(bytes == 8)
    call MPI_Sizeof((1d0, 1d0), bytes, ierror)
    CHECK(bytes == 16)
#endif
  end subroutine

  subroutine test_text()
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_OBJECT_NAME) :: name
    character(8) :: text
    integer :: length
    logical :: flag
    call MPI_Comm_set_name(MPI_COMM_SELF, ' a name   ', ierror)
    name = repeat('x', len(name))
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    CHECK(name == ' a name' .and. length == 7)

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key ', ' two words  ', ierror)
    call MPI_Info_get_nthkey(info, 0, text, ierror)
    CHECK(text == 'key')
    length = 5
    call MPI_Info_get_string(info, 'key', length, text, flag, ierror)
    CHECK(flag .and. text == 'two w' .and. length == 9)
    length = 0
    call MPI_Info_get_string(info, 'key', length, text, flag, ierror)
    CHECK(flag .and. text == 'two w' .and. length == 9)
    call MPI_Info_get(info, 'missing', len(text), text, flag, ierror)
    CHECK(.not. flag .and. text == 'two w')
    call MPI_Info_get(info, 'key', 100, text, flag, ierror)
    CHECK(flag .and. text == 'two word')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine test_topologies()
    HANDLE(MPI_Comm) :: grid, graph
    HANDLE(MPI_Group) :: all_ranks, last
    HANDLE(MPI_Datatype) :: types(1)
    integer :: extents(2), coordinates(2), in, out, ranges(3, 1), one(1), neighbour(1)
    integer(wide) :: zero(1)
    logical :: periods(2), weighted
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.false., .true.], .false., grid, ierror)
    call MPI_Cart_get(grid, 2, extents, periods, coordinates, ierror)
    CHECK(all(periods .eqv. [.false., .true.]) .and. all(coordinates == [me, 0]))
    call MPI_Cart_shift(grid, 0, 2, in, out, ierror)
    CHECK(in == MPI_PROC_NULL .and. out == MPI_PROC_NULL)
    call MPI_Comm_free(grid, ierror)

    neighbour = other
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, neighbour, MPI_UNWEIGHTED, 1, neighbour, &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, ierror)
    call MPI_Dist_graph_neighbors_count(graph, in, out, weighted, ierror)
    CHECK(in == 1 .and. .not. weighted)
    one = 1
    zero = 0
    types = MPI_INTEGER
    call MPI_Neighbor_alltoallw(me, one, zero, types, in, one, zero, types, graph, ierror)
    CHECK(in == other)
    call MPI_Comm_free(graph, ierror)

    ranges(:, 1) = [1, 1, 1]
    call MPI_Comm_group(MPI_COMM_WORLD, all_ranks, ierror)
    call MPI_Group_range_incl(all_ranks, 1, ranges, last, ierror)
    call MPI_Group_rank(last, in, ierror)
    CHECK(in == merge(0, MPI_UNDEFINED, me == 1))
    call MPI_Group_free(last, ierror)
    call MPI_Group_free(all_ranks, ierror)
  end subroutine

  subroutine test_windows_and_memory()
    HANDLE(MPI_Win) :: window
    type(c_ptr) :: base
    integer, pointer, volatile :: cells(:)
    integer, target, save :: space(1000)
    integer(wide) :: value
    integer :: bytes
    logical :: flag
#if defined(USE_MPI_F08) || defined(USE_MPI)
    call MPI_Win_allocate(8_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, ierror)
#else
    call MPI_Win_allocate_cptr(8_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, ierror)
#endif
    call c_f_pointer(base, cells, [2])
    cells = 0
    call MPI_Win_fence(0, window, ierror)
    call MPI_Put(me, 1, MPI_INTEGER, other, 1_wide, 1, MPI_INTEGER, window, ierror)
    call MPI_Win_fence(0, window, ierror)
    CHECK(all(cells == [0, other]))
    call MPI_Win_get_attr(window, MPI_WIN_BASE, value, flag, ierror)
    CHECK(flag .and. value == transfer(base, value))
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, value, flag, ierror)
    CHECK(value == 8)
    call MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, value, flag, ierror)
    CHECK(value == MPI_WIN_FLAVOR_ALLOCATE)
    call MPI_Win_free(window, ierror)

    call MPI_Get_address(space, value, ierror)
    call MPI_Buffer_attach(space, 4000, ierror)
    base = c_null_ptr
    call MPI_Buffer_detach(base, bytes, ierror)
#ifdef USE_MPI_F08
    CHECK(bytes == 4000 .and. transfer(base, value) == value)
#else
    CHECK(bytes == 4000 .and. .not. c_associated(base))
#endif
  end subroutine

  ! MPICH's mpi module declares these with other arguments than its library takes.
  subroutine test_removed_calls()
#if !defined(USE_MPI_F08) && !(defined(USE_MPI) && defined(MPICH_MODULES))
    integer :: pair(2), first, second, spread, extent
    call MPI_Address(pair(1), first, ierror)
    call MPI_Address(pair(2), second, ierror)
    call MPI_Type_struct(2, [1, 1], [0, 3*(second - first)], [MPI_INTEGER, MPI_REAL], spread, ierror)
    call MPI_Type_extent(spread, extent, ierror)
    CHECK(extent == 16)
    call MPI_Type_free(spread, ierror)
#endif
  end subroutine

  subroutine test_spawn()
    HANDLE(MPI_Comm) :: children
    character(4096) :: commands(2)
    character(8) :: words(2, 3), seen(2)
    integer :: codes(2), child
    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    words(1, :) = [character(8) :: ' one ', '', '']
    words(2, :) = [character(8) :: 'two', 'a b', '']
    call MPI_Comm_spawn_multiple(2, commands, words, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, &
                                 children, codes, ierror)
    CHECK(all(codes == MPI_SUCCESS))
    do child = 1, 2
      call MPI_Bcast(seen, 16, MPI_CHARACTER, child - 1, children, ierror)
      CHECK(all(seen == adjustl(words(child, 1:2))))
    end do
    call MPI_Comm_disconnect(children, ierror)
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                        MPI_ERRCODES_IGNORE, ierror)
    call MPI_Bcast(seen, 16, MPI_CHARACTER, 0, children, ierror)
    CHECK(all(seen == ''))
    call MPI_Comm_disconnect(children, ierror)
  end subroutine

  subroutine answer_parents(parents)
    HANDLE(MPI_Comm) :: parents
    character(8) :: words(2)
    integer :: siblings, root
    call get_command_argument(1, words(1))
    call get_command_argument(2, words(2))
    call MPI_Comm_size(parents, siblings, ierror)
    do root = 0, siblings - 1
      call MPI_Bcast(words, 16, MPI_CHARACTER, merge(MPI_ROOT, MPI_PROC_NULL, root == me), parents, ierror)
    end do
    call MPI_Comm_disconnect(parents, ierror)
  end subroutine
end module
