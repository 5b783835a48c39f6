program wait_for_nothing
  use mpi_f08
  implicit none
  integer :: number

  call MPI_Init()
  call MPI_Recv(number, 1, MPI_INTEGER, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
