#include "mpi/datatype/op.hpp"

namespace skua {

const Op* Op::predefined_[operator_count];

Op::Op(Operator kind)
    : Object(Predefined{static_cast<HandleIndex>(kind)}), kind_(kind), commutative_(!is_one_sided_only()) {}

// They are never destroyed, so exit handlers may use them.
void Op::create_predefined() {
  for (std::size_t index = 1; index < operator_count; ++index)
    predefined_[index] = new Op(static_cast<Operator>(index));
}

std::string_view Op::name() const {
  static constexpr std::string_view names[operator_count] = {"a user-defined operation",
                                                             "MPI_SUM",
                                                             "MPI_MIN",
                                                             "MPI_MAX",
                                                             "MPI_PROD",
                                                             "MPI_BAND",
                                                             "MPI_BOR",
                                                             "MPI_BXOR",
                                                             "MPI_LAND",
                                                             "MPI_LOR",
                                                             "MPI_LXOR",
                                                             "MPI_MINLOC",
                                                             "MPI_MAXLOC",
                                                             "MPI_REPLACE",
                                                             "MPI_NO_OP"};
  return names[static_cast<std::size_t>(kind_)];
}

}  // namespace skua
