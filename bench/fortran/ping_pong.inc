! The body of each interface's ping-pong.
real(8), asynchronous :: out(1), in(1)
integer :: trip, ierror

out = 1
do trip = 1, trips
  if (blocking) then
    if (rank == 1) call MPI_Recv(in, 1, MPI_REAL8, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Send(out, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, ierror)
    if (rank == 0) call MPI_Recv(in, 1, MPI_REAL8, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
  else
    call MPI_Irecv(in, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, requests(1), ierror)
    if (rank == 1) call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
    call MPI_Isend(out, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  end if
end do
