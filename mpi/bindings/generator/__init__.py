"""Turns the tables in ../api into mpi.h, the C entry points and the export list of one ABI."""
