skua_add_layer(datatype
  SOURCES
    layout.cpp shape.cpp type_builder.cpp datatype.cpp predefined_type.cpp
    constructors.cpp array_constructors.cpp fortran_types.cpp
    buffer.cpp narrow_rows.cpp device_buffers.cpp device_operands.cpp runs.cpp explicit_packing.cpp external32.cpp
    op.cpp kernels.cpp reducer.cpp section.cpp
  USES skua_accelerator skua_base)

# Vectorise, which a loop with comparisons needs -fno-trapping-math for, but round every product.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS
  "-ftree-vectorize;-fno-trapping-math;-ffp-contract=off")
