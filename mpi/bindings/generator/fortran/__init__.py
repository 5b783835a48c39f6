"""Turns the tables in ../../api and ../../fortran into the Fortran library of one family."""
