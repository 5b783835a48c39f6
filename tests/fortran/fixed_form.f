C     mpif.h in fixed form, with buffers of two types.
      PROGRAM FIXED
      IMPLICIT NONE
      INCLUDE 'mpif.h'
      INTEGER N, IERROR
      DOUBLE PRECISION X
      N = 1
      X = 0.25D0
      CALL MPI_INIT(IERROR)
      CALL MPI_ALLREDUCE(MPI_IN_PLACE, N, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, IERROR)
      CALL MPI_ALLREDUCE(MPI_IN_PLACE, X, 1, MPI_DOUBLE_PRECISION,
     &                   MPI_SUM, MPI_COMM_WORLD, IERROR)
      PRINT '(I1, F5.2, 2L2)', N, X, MPI_WTICK() .GT. 0,
     &      MPI_SUBARRAYS_SUPPORTED
      CALL MPI_FINALIZE(IERROR)
      END
