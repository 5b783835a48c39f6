#include "interface.inc"

module support
  use, intrinsic :: iso_c_binding
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer, parameter :: wide = MPI_ADDRESS_KIND
  integer :: ierror, me, other, failures = 0, profiled_calls = 0

contains

  subroutine check(condition, file, line)
    logical, intent(in) :: condition
    character(*), intent(in) :: file
    integer, intent(in) :: line
    if (condition) return
    failures = failures + 1
    print '(a, ":", i0, ": failed on rank ", i0)', file, line, me
  end subroutine

  subroutine start()
    integer :: provided
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
    CHECK(provided >= MPI_THREAD_FUNNELED .and. ierror == MPI_SUCCESS)
    other = 1 - me
  end subroutine

  ! Prints the MPI libraries of this process, for the caller to check.
  subroutine finish()
    character(4096) :: line
    integer :: maps, ended
    open (newunit=maps, file='/proc/self/maps', action='read')
    do
      read (maps, '(a)', iostat=ended) line
      if (ended /= 0) exit
      if (index(line, '/libmpi') + index(line, '/libskua') > 0) print '(a)', trim(line(index(line, '/'):))
    end do
    call MPI_Finalize(ierror)
    if (failures > 0) error stop
  end subroutine

  integer function class_of(code)
    integer, intent(in) :: code
    integer :: unused
    call MPI_Error_class(code, class_of, unused)
  end function

  function up_to(count) result(numbers)
    integer, intent(in) :: count
    integer :: numbers(count), i
    numbers = [(i, i=1, count)]
  end function
end module
