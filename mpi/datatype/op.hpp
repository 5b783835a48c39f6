#pragma once

#include <functional>
#include <string_view>

#include "mpi/base/arithmetic.hpp"
#include "mpi/base/object.hpp"
#include "mpi/base/units.hpp"

namespace skua {

class Datatype;

// A reduction operation, predefined or the program's own.
class Op : public Object<Op> {
 public:
  // inout[i] = in[i] op inout[i] for `count` elements, laid out as the type says.
  using Function = std::function<void(void* in, void* inout, Count count, const Datatype& type)>;

  static const Op& predefined(Operator kind) { return *predefined_[static_cast<std::size_t>(kind)]; }

  Op(Function function, bool commutative) : commutative_(commutative), function_(std::move(function)) {}

  // Operator::none for the program's own.
  Operator kind() const { return kind_; }
  bool is_commutative() const { return commutative_; }
  // True for MPI_REPLACE and MPI_NO_OP, which collectives refuse.
  bool is_one_sided_only() const { return kind_ >= Operator::replace; }
  const Function& function() const { return function_; }
  std::string_view name() const;

 private:
  explicit Op(Operator kind);
  [[gnu::constructor(101)]] static void create_predefined();

  [[gnu::visibility("hidden")]] static const Op* predefined_[operator_count];
  Operator kind_ = Operator::none;
  bool commutative_;
  Function function_;
};

}  // namespace skua
