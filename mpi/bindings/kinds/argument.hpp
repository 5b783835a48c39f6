#pragma once

#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "abi.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/units.hpp"

// How a kind's read() and write() apply to parameters of each direction, and to arrays.
namespace skua::bindings {

// A value as the program passed it, and the parameter's name for messages.
template <class C>
struct Argument {
  C value;
  const char* name;
};
template <class C>
Argument(C, const char*) -> Argument<C>;

// Stands in for an output that only the _c form of a function has.
struct Absent {
  const Absent& operator=(Count /*value*/) const { return *this; }
  operator std::span<MPI_Count>() const { return {}; }
};

[[noreturn, gnu::cold]] void fail_null(const char* name);

template <class C>
C* non_null(Argument<C*> pointer) {
  if (pointer.value == nullptr) fail_null(pointer.name);
  return pointer.value;
}

// Assigning a core value to this gives it to the program.
template <class Kind, class C>
class Out {
 public:
  explicit Out(Argument<C*> argument) : target_(non_null(argument)) {}

  template <class Value>
  const Out& operator=(Value&& value) const {
    const auto converted = Kind::write(std::forward<Value>(value));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the sizes count only for integers.
    if constexpr (std::is_integral_v<C> && sizeof converted > sizeof(C)) {
      // MPI's rule for a count that does not fit.
      *target_ = std::in_range<C>(converted) ? static_cast<C>(converted) : MPI_UNDEFINED;
    } else {
      *target_ = converted;
    }
    return *this;
  }

  C& raw() const { return *target_; }

 private:
  C* target_;
};

template <class Kind, class C>
class InOut : public Out<Kind, C> {
 public:
  explicit InOut(Argument<C*> argument) : Out<Kind, C>(argument), name_(argument.name) {}

  using Out<Kind, C>::operator=;
  decltype(auto) operator*() const { return Kind::read(argument()); }
  auto* operator->() const { return &**this; }
  Argument<C> argument() const { return {this->raw(), name_}; }

 private:
  const char* name_;
};

template <class Kind, class C>
Out<Kind, C> out_value(Argument<C*> argument) {
  return Out<Kind, C>(argument);
}

template <class Kind, class C>
InOut<Kind, C> inout_value(Argument<C*> argument) {
  return InOut<Kind, C>(argument);
}

template <class C>
std::span<C> elements(Argument<C*> array, Count length) {
  if (length > 0) non_null(array);
  return {array.value, static_cast<std::size_t>(length)};
}

// The elements, each read as the kind says. Objects are given as pointers.
template <class Kind, class C>
auto in_array(Argument<C*> array, Count length) {
  const auto read = [](C& element, const char* name) {
    if constexpr (std::is_reference_v<decltype(Kind::read(Argument{element, name}))>) {
      return &Kind::read(Argument{element, name});
    } else {
      return Kind::read(Argument{element, name});
    }
  };
  const std::span<C> given = elements(array, length);
  std::vector<decltype(read(given[0], ""))> values(given.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    try {
      values[index] = read(given[index], array.name);
    } catch (const Error&) {
      // Fails again, with a name that only a failure should pay for.
      read(given[index], concat(array.name, '[', index, ']').c_str());
      throw;
    }
  }
  return values;
}

// The program's own array, unless the kind has a view() of it.
template <class Kind, class C>
auto out_array(Argument<C*> array, Count length) {
  if constexpr (requires { Kind::view(array, length); }) {
    return Kind::view(array, length);
  } else {
    return elements(array, length);
  }
}

template <class Kind, class C>
auto inout_array(Argument<C*> array, Count length) {
  return out_array<Kind>(array, length);
}

}  // namespace skua::bindings
