# One .deb and one tarball for each install component. scripts/package makes them.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME skua)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU-aware MPI")
set(CPACK_PACKAGE_CONTACT "The Skua MPI contributors" CACHE STRING "The maintainer of the .deb packages")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/Formats.cmake)
set(CPACK_VERBATIM_VARIABLES ON)

# All the tarballs unpack into this one folder.
set(CPACK_PACKAGE_FILE_NAME skua-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_SKUA_PYTHON ${Python3_EXECUTABLE})
set(CPACK_SKUA_TRIPLET ${CMAKE_LIBRARY_ARCHITECTURE})

macro(describe_option component text)
  string(TOUPPER ${component} upper)
  set(CPACK_ARCHIVE_${upper}_FILE_NAME skua-${component}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_${upper}_DESCRIPTION "${text}")
  set(CPACK_DEBIAN_${upper}_PACKAGE_DEPENDS "skua (= ${PROJECT_VERSION})")
endmacro()

describe_option(cuda "This package lets MPI calls take buffers in the memory of NVIDIA GPUs.")
describe_option(rocm "This package lets MPI calls take buffers in the memory of AMD GPUs.")
describe_option(ucx "This package connects the hosts of a job through UCX.")
describe_option(ofi "This package connects the hosts of a job through libfabric.")
describe_option(ucc "This package can hand collectives to UCC, which is installed separately.")
describe_option(doc "This package has the manual, the functions' man pages and the examples.")

set(CPACK_ARCHIVE_BASE_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
set(CPACK_DEBIAN_BASE_PACKAGE_NAME skua)
set(CPACK_DEBIAN_BASE_DESCRIPTION
  "Skua implements MPI 5.0 and OpenSHMEM 1.5, and runs programs that were built\nwith Open MPI or MPICH. This package has the libraries, the headers, mpirun\nand the compiler wrappers.")
set(CPACK_DEBIAN_BASE_PACKAGE_RECOMMENDS "gcc, g++, gfortran, openssh-client")
set(CPACK_DEBIAN_BASE_PACKAGE_SUGGESTS "skua-doc, skua-ucx, skua-ofi, skua-cuda, skua-rocm, skua-ucc")
foreach(script postinst prerm conffiles)
  configure_file(debian/${script} debian/${script} @ONLY)
  list(APPEND CPACK_DEBIAN_BASE_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/debian/${script})
endforeach()

# The GPU components open their vendor's library at run time, and Debian 12 has no package of UCC.
set(CPACK_DEBIAN_CUDA_PACKAGE_SUGGESTS libcuda1)
set(CPACK_DEBIAN_UCC_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_DOC_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_DOC_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_DOC_PACKAGE_SECTION doc)
unset(CPACK_DEBIAN_DOC_PACKAGE_DEPENDS)

include(CPack)
