! The same calls by each of the three interfaces.
program calls
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif defined(USE_MPI)
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: error, rank, round, values(4), ones(2), places(2)
  ones = 1
  places = [0, 1]
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do round = 1, 3
#if defined(USE_MPI_F08) || defined(USE_MPI)
    call MPI_Irecv(values(1:4:2), 2, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error)
#else
    call MPI_Irecv(values, 2, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error)
#endif
    call MPI_Send(ones, 2, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Alltoallv(ones, ones, places, MPI_INTEGER, values, ones, places, MPI_INTEGER, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
