#include "family.hpp"

namespace skua::fortran {
namespace {

[[gnu::constructor]] void show_sentinels_to_c() {
  MPI_F_STATUS_IGNORE = static_cast<MPI_Fint*>(status_ignore.plain);
  MPI_F_STATUSES_IGNORE = static_cast<MPI_Fint*>(statuses_ignore.plain);
  MPI_F08_STATUS_IGNORE = static_cast<MPI_F08_status*>(status_ignore.f08);
  MPI_F08_STATUSES_IGNORE = static_cast<MPI_F08_status*>(statuses_ignore.f08);
}

}  // namespace
}  // namespace skua::fortran
