#include "interface.inc"

program main
  use arguments
  use callbacks
  implicit none
  HANDLE(MPI_Comm) :: parents

  call start()
  call MPI_Comm_get_parent(parents, ierror)
  if (parents /= MPI_COMM_NULL) then
    call answer_parents(parents)
  else
    call test_statuses_and_requests()
    call test_sentinel_buffers()
    call test_text()
    call test_topologies()
    call test_windows_and_memory()
    call test_operation()
    call test_error_handler()
    call test_attributes()
    call test_generalized_request()
    call test_files()
    call test_profiling()
    call test_removed_calls()
#ifndef USE_MPI_F08
    call test_narrow_attributes()
#endif
    call test_spawn()
  end if
  call finish()
end program
