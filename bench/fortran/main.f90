! An 8-byte ping-pong through C and each Fortran interface. They take turns in short rounds, so that a change in
! the machine's speed meets them all alike. It builds with any MPI.
! gfortran puts the name of a file that prints into the program, so the next line takes the folder out of it.
# 5 "main.f90"
module interfaces
  use, intrinsic :: iso_c_binding, only: c_bool, c_int
  implicit none

  interface
    subroutine through_c(rank, trips, blocking) bind(C)
      import
      integer(c_int), value :: rank, trips
      logical(c_bool), value :: blocking
    end subroutine
  end interface

contains

  subroutine through_header(rank, trips, blocking)
    include 'mpif.h'
    integer, value :: rank, trips
    logical, value :: blocking
    integer :: requests(2)
    include 'ping_pong.inc'
  end subroutine

  subroutine through_mpi(rank, trips, blocking)
    use mpi
    integer, value :: rank, trips
    logical, value :: blocking
    integer :: requests(2)
    include 'ping_pong.inc'
  end subroutine

  subroutine through_mpi_f08(rank, trips, blocking)
    use mpi_f08
    integer, value :: rank, trips
    logical, value :: blocking
    type(MPI_Request) :: requests(2)
    include 'ping_pong.inc'
  end subroutine
end module

program ping_pong
  use interfaces
  use mpi_f08
  implicit none
  integer, parameter :: rounds = 301, trips = 1000
  character(*), parameter :: names(4) = [character(7) :: 'C', 'mpif.h', 'mpi', 'mpi_f08']
  integer :: rank, ranks

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks /= 2) error stop 'skua-bench-fortran needs 2 ranks'
  if (rank == 0) print '(a)', 'calls        interface  one way, us  over C'
  call compare('blocking   ', .true.)
  call compare('nonblocking', .false.)
  call MPI_Finalize()

contains

  subroutine compare(calls, blocking)
    character(*), intent(in) :: calls
    logical, intent(in) :: blocking
    real(8) :: times(rounds, size(names)), start
    integer :: round, turn, which
    do round = 1, rounds
      do turn = 1, size(names)
        which = mod(round + turn, size(names)) + 1
        start = MPI_Wtime()
        if (which == 1) call through_c(rank, trips, logical(blocking, c_bool))
        if (which == 2) call through_header(rank, trips, blocking)
        if (which == 3) call through_mpi(rank, trips, blocking)
        if (which == 4) call through_mpi_f08(rank, trips, blocking)
        times(round, which) = (MPI_Wtime() - start)/(2*trips)*1d6
      end do
    end do
    do which = 1, merge(size(names), 0, rank == 0)
      print '(a, 2x, a, f15.3, f8.3)', calls, names(which), median(times(:, which)), &
        median(times(:, which)/times(:, 1))
    end do
  end subroutine

  real(8) function median(values)
    real(8), intent(in) :: values(:)
    integer :: at
    median = minval(values, [(count(values <= values(at)) > size(values)/2, at=1, size(values))])
  end function
end program
