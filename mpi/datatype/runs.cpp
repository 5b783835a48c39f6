#include "mpi/datatype/runs.hpp"

#include "mpi/datatype/shape.hpp"
#include "mpi/datatype/walk.hpp"

namespace skua {
namespace {

Strided one_run(Displacement offset, std::size_t length) {
  return {offset, length, static_cast<Displacement>(length), 1};
}

struct StridedVisitor {
  const std::function<void(const Strided&)>& strided;

  void run(Displacement offset, std::size_t length) const { strided(one_run(offset, length)); }
  void runs(Displacement origin, const Sequence& sequence, std::size_t first, std::size_t last) const {
    for (std::size_t i = first; i < last; ++i) run(origin + sequence.offsets[i], sequence.length_of(i));
  }
  void rows_of_runs(Displacement origin, Displacement stride, std::size_t rows,
                    const Sequence& sequence) const {
    for (std::size_t row = 0; row < rows; ++row) {
      runs(origin + static_cast<Displacement>(row) * stride, sequence, 0, sequence.offsets.size());
    }
  }
};

}  // namespace

std::optional<Strided> as_strided(const Datatype& type, Count count) {
  if (type.is_dense() || count == 0) return one_run(type.true_lower_bound(), count * type.size());
  const Layout& layout = count == 1 ? type.layout() : type.tiling();
  if (layout.body) return std::nullopt;
  if (count == 1 && layout.rows == 1) return one_run(layout.offset, layout.block);
  return Strided{layout.offset, layout.block, layout.stride, count * layout.rows};
}

void for_each_strided(const Datatype& type, std::size_t offset, std::size_t bytes,
                      const std::function<void(const Strided&)>& visit) {
  StridedVisitor visitor{visit};
  Walk(visitor).elements(type, offset, bytes);
}

void for_each_run(const Datatype& type, std::size_t offset, std::size_t bytes,
                  const std::function<void(Displacement, std::size_t)>& visit) {
  Displacement start = 0;
  std::size_t length = 0;
  for_each_strided(type, offset, bytes, [&](const Strided& pattern) {
    for (std::size_t row = 0; row < pattern.rows; ++row) {
      const Displacement next = pattern.offset + static_cast<Displacement>(row) * pattern.stride;
      if (next != start + static_cast<Displacement>(length)) {
        if (length != 0) visit(start, length);
        start = next;
        length = 0;
      }
      length += pattern.block;
    }
  });
  if (length != 0) visit(start, length);
}

Footprint footprint(const Datatype& type, Count count) {
  if (count == 0 || type.size() == 0) return {0, 0};
  const Displacement last = checked_product(count - 1, type.extent());
  if (last >= 0)
    return {type.true_lower_bound(), static_cast<std::size_t>(checked_sum(type.true_extent(), last))};
  return {checked_sum(type.true_lower_bound(), last),
          static_cast<std::size_t>(checked_difference(type.true_extent(), last))};
}

}  // namespace skua
