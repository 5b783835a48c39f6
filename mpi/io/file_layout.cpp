// Repeats the calls that made a datatype, on basic types of the sizes that they have in a file. So what was
// given in elements is scaled, and what was given in bytes stays.

#include <unordered_map>

#include "mpi/datatype/constructors.hpp"
#include "mpi/io/representation.hpp"

namespace skua::io {
namespace {

// Gives a constructor's arguments back in order, whether it was the int or the _c form.
class Arguments {
 public:
  explicit Arguments(const Contents& contents)
      : integers_(contents.integers),
        is_large_(!contents.large_counts.empty()),
        wide_(is_large_ ? contents.large_counts : contents.addresses) {}

  int integer() { return take(integers_); }
  Displacement address() { return take(wide_); }
  Count count() { return is_large_ ? address() : integer(); }

  std::vector<Count> counts(Count length) { return list<Count>(length, &Arguments::count); }
  std::vector<Displacement> addresses(Count length) {
    return list<Displacement>(length, &Arguments::address);
  }
  template <class T>
  std::vector<T> integers(Count length) {
    return list<T>(length, &Arguments::integer);
  }

 private:
  template <class T>
  static T take(std::span<const T>& rest) {
    return std::exchange(rest, rest.subspan(1)).front();
  }

  template <class T, class Next>
  std::vector<T> list(Count length, Next next) {
    std::vector<T> values(length);
    for (T& value : values) value = static_cast<T>((this->*next)());
    return values;
  }

  std::span<const int> integers_;
  bool is_large_;
  std::span<const Count> wide_;
};

Ref<Datatype> remake_vector(Arguments& given, bool in_bytes, const Datatype& old) {
  const Count count = given.count();
  const Count length = given.count();
  return in_bytes ? make_hvector(count, length, given.address(), old)
                  : make_vector(count, length, given.count(), old);
}

Ref<Datatype> remake_blocks(Arguments& given, Combiner combiner, std::span<const Datatype* const> old) {
  const Count count = given.count();
  const bool one_length = combiner == Combiner::indexed_block || combiner == Combiner::hindexed_block;
  const std::vector<Count> lengths = one_length ? std::vector(count, given.count()) : given.counts(count);
  if (combiner == Combiner::structure) return make_struct(lengths, given.addresses(count), old);
  const bool in_bytes = combiner == Combiner::hindexed || combiner == Combiner::hindexed_block;
  return in_bytes ? make_hindexed(lengths, given.addresses(count), *old[0])
                  : make_indexed(lengths, given.counts(count), *old[0]);
}

Ref<Datatype> remake_subarray(Arguments& given, const Datatype& old) {
  const int dimensions = given.integer();
  const std::vector sizes = given.counts(dimensions);
  const std::vector subsizes = given.counts(dimensions);
  const std::vector starts = given.counts(dimensions);
  return make_subarray(sizes, subsizes, starts, static_cast<ArrayOrder>(given.integer()), old);
}

Ref<Datatype> remake_darray(Arguments& given, const Datatype& old) {
  const int size = given.integer();
  const int rank = given.integer();
  const int dimensions = given.integer();
  const std::vector sizes = given.counts(dimensions);
  const std::vector distributions = given.integers<Distribution>(dimensions);
  const std::vector arguments = given.integers<int>(dimensions);
  const std::vector grid = given.integers<int>(dimensions);
  return make_darray(size, rank, sizes, distributions, arguments, grid,
                     static_cast<ArrayOrder>(given.integer()), old);
}

class Remaker {
 public:
  explicit Remaker(const Representation& representation) : representation_(representation) {}

  const Datatype& layout_of(const Datatype& type) {
    Ref<const Datatype>& layout = made_[&type];
    if (!layout) layout = remake(type);
    return *layout;
  }

 private:
  Ref<const Datatype> remake(const Datatype& type) {
    const Contents& contents = type.contents();
    std::vector<const Datatype*> old;
    old.reserve(contents.types.size());
    for (const auto& part : contents.types) old.push_back(&layout_of(*part));

    Arguments given(contents);
    switch (contents.combiner) {
      case Combiner::dup: return old[0];
      case Combiner::contiguous: return make_contiguous(given.count(), *old[0]);
      case Combiner::vector: return remake_vector(given, false, *old[0]);
      case Combiner::hvector: return remake_vector(given, true, *old[0]);
      case Combiner::indexed:
      case Combiner::hindexed:
      case Combiner::indexed_block:
      case Combiner::hindexed_block:
      case Combiner::structure: return remake_blocks(given, contents.combiner, old);
      case Combiner::subarray: return remake_subarray(given, *old[0]);
      case Combiner::darray: return remake_darray(given, *old[0]);
      case Combiner::resized: {
        const Displacement lower_bound = given.address();
        return make_resized(*old[0], lower_bound, given.address());
      }
      default:
        if (type.size() == 0) return type;  // MPI_LB and MPI_UB
        return make_contiguous(static_cast<Count>(representation_.size_of(type)), Datatype::byte());
    }
  }

  const Representation& representation_;
  std::unordered_map<const Datatype*, Ref<const Datatype>> made_;
};

}  // namespace

Ref<const Datatype> Representation::layout_of(const Datatype& type) const {
  if (is_native()) return type;
  return Remaker(*this).layout_of(type);
}

}  // namespace skua::io
