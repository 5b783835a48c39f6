#pragma once

#include <limits>

#include "mpi/bindings/fortran/from_fortran.hpp"
#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/core/attributes.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/explicit_packing.hpp"
#include "mpi/datatype/reducer.hpp"

namespace skua::bindings {
namespace kind {

struct Order : Enumeration<Order> {
  static constexpr Choice<ArrayOrder> choices[] = {{MPI_ORDER_C, ArrayOrder::c},
                                                   {MPI_ORDER_FORTRAN, ArrayOrder::fortran}};
  static constexpr const char* expected = "MPI_ORDER_C or MPI_ORDER_FORTRAN";
};

struct ArrayDistribution : Enumeration<ArrayDistribution> {
  static constexpr Choice<Distribution> choices[] = {{MPI_DISTRIBUTE_NONE, Distribution::none},
                                                     {MPI_DISTRIBUTE_BLOCK, Distribution::block},
                                                     {MPI_DISTRIBUTE_CYCLIC, Distribution::cyclic}};
  static constexpr const char* expected = "MPI_DISTRIBUTE_NONE, _BLOCK or _CYCLIC";
};

struct DistributionArgument {
  static int read(Argument<int> given) {
    return given.value == MPI_DISTRIBUTE_DFLT_DARG ? default_distribution_argument : given.value;
  }
};

struct FortranTypeClass : Enumeration<FortranTypeClass> {
  static constexpr Choice<TypeClass> choices[] = {
      {MPI_TYPECLASS_INTEGER, TypeClass::integer},
      {MPI_TYPECLASS_REAL, TypeClass::real},
      {MPI_TYPECLASS_COMPLEX, TypeClass::complex},
#ifdef MPIX_TYPECLASS_LOGICAL
      {MPIX_TYPECLASS_LOGICAL, TypeClass::logical},
#endif
  };
  static constexpr const char* expected = "MPI_TYPECLASS_INTEGER, _REAL or _COMPLEX";
};

struct TypeCombiner : Enumeration<TypeCombiner> {
  static constexpr Choice<Combiner> choices[] = {{MPI_COMBINER_NAMED, Combiner::named},
                                                 {MPI_COMBINER_DUP, Combiner::dup},
                                                 {MPI_COMBINER_CONTIGUOUS, Combiner::contiguous},
                                                 {MPI_COMBINER_VECTOR, Combiner::vector},
                                                 {MPI_COMBINER_HVECTOR, Combiner::hvector},
                                                 {MPI_COMBINER_INDEXED, Combiner::indexed},
                                                 {MPI_COMBINER_HINDEXED, Combiner::hindexed},
                                                 {MPI_COMBINER_INDEXED_BLOCK, Combiner::indexed_block},
                                                 {MPI_COMBINER_HINDEXED_BLOCK, Combiner::hindexed_block},
                                                 {MPI_COMBINER_STRUCT, Combiner::structure},
                                                 {MPI_COMBINER_SUBARRAY, Combiner::subarray},
                                                 {MPI_COMBINER_DARRAY, Combiner::darray},
                                                 {MPI_COMBINER_F90_REAL, Combiner::f90_real},
                                                 {MPI_COMBINER_F90_COMPLEX, Combiner::f90_complex},
                                                 {MPI_COMBINER_F90_INTEGER, Combiner::f90_integer},
                                                 {MPI_COMBINER_RESIZED, Combiner::resized},
                                                 {MPI_COMBINER_VALUE_INDEX, Combiner::value_index}};
};

// Even the null handle has a name.
struct TypeName {
  static std::string read(Argument<MPI_Datatype> handle) {
    return handle.value == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : Type::read(handle).name();
  }
};

struct ExternalRepresentation {
  static std::string_view read(Argument<const char*> name) {
    check_external_representation(String::read(name));
    return name.value;
  }
};

}  // namespace kind

// The constructors read numbers of either width in place.
template <std::same_as<kind::Number> Kind, class C>
Numbers in_array(Argument<C*> array, Count length) {
  return elements(array, length);
}

inline Ref<Datatype> duplicate_type(const Datatype& original) {
  Ref<Datatype> duplicate = make_dup(original);
  try {
    copy_datatype_attributes(original.index(), duplicate->index());
  } catch (const Error&) {
    clear_datatype_attributes(duplicate->index());
    throw;
  }
  return duplicate;
}

inline void free_type(const InOut<kind::Type, MPI_Datatype>& handle) {
  const Datatype& type = *handle;
  if (type.is_permanent()) fail(ErrorClass::type, type.description(), " is predefined and cannot be freed");
  // MPI_Type_get_contents may have given the program more handles to the same type.
  if (held_handles<Datatype>.count(type.index()) == 1) clear_datatype_attributes(type.index());
  free_handle(handle);
}

inline const Contents& decodable_contents(const Datatype& type, bool large_form) {
  if (!large_form && !type.contents().large_counts.empty()) {
    fail(ErrorClass::type, "the datatype was made by a _c constructor, so only the _c calls can decode it");
  }
  return type.contents();
}

// Changes the core's constants among the integer arguments of a constructor into this ABI's.
inline void translate_constants(Combiner combiner, std::span<int> integers) {
  static_assert(Contents::undefined == MPI_UNDEFINED);
  if (combiner != Combiner::subarray && combiner != Combiner::darray) return;
  integers.back() = kind::Order::write(static_cast<ArrayOrder>(integers.back()));
  if (combiner == Combiner::subarray) return;
  const std::size_t dimensions = integers[2];
  // The distributions, their arguments, the sizes of the grid and the order.
  const std::span<int> rest = integers.last(3 * dimensions + 1);
  for (int& distribution : rest.first(dimensions))
    distribution = kind::ArrayDistribution::write(static_cast<Distribution>(distribution));
  for (int& argument : rest.subspan(dimensions, dimensions)) {
    if (argument == default_distribution_argument) argument = MPI_DISTRIBUTE_DFLT_DARG;
  }
}

inline void get_contents(const Contents& contents, std::span<int> integers, std::span<MPI_Aint> addresses,
                         std::span<MPI_Count> large_counts, std::span<MPI_Datatype> types) {
  if (contents.combiner == Combiner::named) fail(ErrorClass::type, "a named datatype has no contents");
  const auto check_room = [](const char* name, std::size_t room, std::size_t needed) {
    if (room < needed) fail(ErrorClass::arg, name, " is ", room, ", but the datatype needs ", needed);
  };
  check_room("max_integers", integers.size(), contents.integers.size());
  check_room("max_addresses", addresses.size(), contents.addresses.size());
  check_room("max_large_counts", large_counts.size(), contents.large_counts.size());
  check_room("max_datatypes", types.size(), contents.types.size());
  std::copy(contents.integers.begin(), contents.integers.end(), integers.begin());
  translate_constants(contents.combiner, integers.first(contents.integers.size()));
  std::copy(contents.addresses.begin(), contents.addresses.end(), addresses.begin());
  std::copy(contents.large_counts.begin(), contents.large_counts.end(), large_counts.begin());
  std::transform(contents.types.begin(), contents.types.end(), types.begin(), kind::Type::write);
}

inline const void* packing_area(const void* address, Count bytes, const char* name) {
  if (address == nullptr && bytes > 0) fail_null(name);
  return address;
}

// Gives the program's function no more elements at a time than its count can hold.
template <class Length>
Op::Function in_pieces(auto function) {
  return [function](void* in, void* inout, Count count, const Datatype& type) {
    for (Count done = 0; done < count;) {
      const Count step = std::min<Count>(count - done, std::numeric_limits<Length>::max());
      const auto at = [&](void* base) {
        return Buffer::displace(static_cast<std::byte*>(base), done * type.extent());
      };
      auto length = static_cast<Length>(step);
      MPI_Datatype handle = handle_of<Datatype>(type.index());
      function(at(in), at(inout), &length, &handle);
      done += step;
    }
  };
}

template <class Length>
Ref<Op> make_op(void (*function)(void*, void*, Length*, MPI_Datatype*), bool commutative) {
  const bool is_fortran = is_from_fortran(reinterpret_cast<void*>(function));
  const auto call = [=](void* in, void* inout, Length* length, MPI_Datatype* type) {
    int number = Handles<Datatype>::to_int(*type);
    function(in, inout, length, is_fortran ? reinterpret_cast<MPI_Datatype*>(&number) : type);
  };
  return make_ref<Op>(in_pieces<Length>(call), commutative);
}

}  // namespace skua::bindings
