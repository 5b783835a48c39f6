#pragma once

#include <cstddef>

#include "mpi/base/handle_table.hpp"

namespace skua {

// The named datatypes: MPI's names in lower case. A value is the type's handle index.
enum class PredefinedType : HandleIndex {
  mpi_datatype_null,  // has no object
  mpi_byte,
  mpi_packed,
  mpi_aint,
  mpi_count,
  mpi_offset,
  // C and C++
  mpi_char,
  mpi_wchar,
  mpi_signed_char,
  mpi_short,
  mpi_int,
  mpi_long,
  mpi_long_long,
  mpi_unsigned_char,
  mpi_unsigned_short,
  mpi_unsigned,
  mpi_unsigned_long,
  mpi_unsigned_long_long,
  mpi_int8_t,
  mpi_int16_t,
  mpi_int32_t,
  mpi_int64_t,
  mpi_uint8_t,
  mpi_uint16_t,
  mpi_uint32_t,
  mpi_uint64_t,
  mpi_float,
  mpi_double,
  mpi_long_double,
  mpi_c_bool,
  mpi_cxx_bool,
  mpi_c_float_complex,
  mpi_c_double_complex,
  mpi_c_long_double_complex,
  mpi_cxx_float_complex,
  mpi_cxx_double_complex,
  mpi_cxx_long_double_complex,
  // Fortran, with gfortran's sizes
  mpi_character,
  mpi_logical,
  mpi_integer,
  mpi_real,
  mpi_double_precision,
  mpi_complex,
  mpi_double_complex,
  mpi_logical1,
  mpi_logical2,
  mpi_logical4,
  mpi_logical8,
  mpi_logical16,
  mpi_integer1,
  mpi_integer2,
  mpi_integer4,
  mpi_integer8,
  mpi_integer16,
  mpi_real2,
  mpi_real4,
  mpi_real8,
  mpi_real16,
  mpi_complex4,
  mpi_complex8,
  mpi_complex16,
  mpi_complex32,
  // Extensions, and the bound markers of MPI-1
  mpix_c_float16,
  mpix_bfloat16,
  mpi_lb,
  mpi_ub,
  mpi_2complex,
  mpi_2double_complex,
  // Pairs for MINLOC and MAXLOC
  mpi_float_int,
  mpi_double_int,
  mpi_long_int,
  mpi_2int,
  mpi_short_int,
  mpi_long_double_int,
  mpi_2real,
  mpi_2double_precision,
  mpi_2integer,
};
inline constexpr std::size_t predefined_type_count =
    static_cast<std::size_t>(PredefinedType::mpi_2integer) + 1;

}  // namespace skua
