#include "mpi/topo/cartesian.hpp"

#include <optional>

#include "mpi/comm/creation.hpp"

namespace skua::topo {
namespace {

// Nothing for a place beyond the ends of an axis that has ends.
std::optional<int> wrap(std::int64_t place, const Cartesian::Axis& axis) {
  if (!axis.is_periodic && (place < 0 || place >= axis.extent)) return std::nullopt;
  return static_cast<int>((place % axis.extent + axis.extent) % axis.extent);
}

}  // namespace

int Cartesian::count_nodes(Integers extents, const Communicator& parent) {
  std::int64_t nodes = 1;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] <= 0) {
      fail(ErrorClass::dims, "dims[", axis, "] is ", extents[axis], ", but must be positive");
    }
    nodes *= extents[axis];
    if (nodes > parent.size()) {
      fail(ErrorClass::arg, "the grid has ", axis + 1 < extents.size() ? "at least " : "", nodes,
           " nodes, but the communicator has only ", parent.size(), " ranks");
    }
  }
  return static_cast<int>(nodes);
}

Ref<Communicator> Cartesian::create(Communicator& parent, Integers extents, Integers periods) {
  const int nodes = count_nodes(extents, parent);
  std::vector<Axis> axes(extents.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = {extents[axis], periods[axis] != 0};
  return embed(parent, nodes, std::make_shared<Cartesian>(std::move(axes), parent.rank()));
}

Ref<Communicator> Cartesian::slice(Communicator& parent, Integers is_kept) {
  const Cartesian& grid = of(parent);
  std::vector<Axis> axes;
  std::vector<int> ranks{parent.rank()};
  // Each axis that is kept turns every rank found so far into the line through it.
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    if (is_kept[axis] == 0) continue;
    axes.push_back(grid.axes_[axis]);
    for (const int rank : std::exchange(ranks, {})) {
      for (int place = 0; place < axes.back().extent; ++place) {
        ranks.push_back(rank + (place - grid.coordinate(rank, axis)) * grid.strides_[axis]);
      }
    }
  }
  Ref<Communicator> child = comm::make_child(parent, parent.plan_child(parent.group().include(ranks)));
  child->topology = std::make_shared<Cartesian>(std::move(axes), child->rank());
  return child;
}

Cartesian::Cartesian(std::vector<Axis> axes, int own_rank)
    : Topology(Kind::cartesian), axes_(std::move(axes)), strides_(axes_.size()), own_rank_(own_rank) {
  for (int axis = dimensions() - 1; axis >= 0; --axis) {
    strides_[axis] = size_;
    size_ *= axes_[axis].extent;
  }
  for (int axis = 0; axis < dimensions(); ++axis) {
    sources.push_back(shifted(axis, -1));
    sources.push_back(shifted(axis, 1));
  }
  destinations = sources;
}

void Cartesian::describe(std::span<int> extents, std::span<int> periods,
                         std::span<int> own_coordinates) const {
  coordinates_of(own_rank_, own_coordinates);
  for (int axis = 0; axis < dimensions(); ++axis) {
    extents[axis] = axes_[axis].extent;
    periods[axis] = axes_[axis].is_periodic ? 1 : 0;
  }
}

void Cartesian::coordinates_of(int rank, std::span<int> coordinates) const {
  if (rank < 0 || rank >= size_) {
    fail(ErrorClass::rank, "rank is ", rank, ", but the grid has ranks 0 to ", size_ - 1);
  }
  if (coordinates.size() < axes_.size()) {
    fail(ErrorClass::arg, "maxdims is ", coordinates.size(), ", but the grid has ", axes_.size(),
         " dimensions");
  }
  for (int axis = 0; axis < dimensions(); ++axis) coordinates[axis] = coordinate(rank, axis);
}

int Cartesian::rank_at(Integers coordinates) const {
  int rank = 0;
  for (int axis = 0; axis < dimensions(); ++axis) {
    const std::optional<int> place = wrap(coordinates[axis], axes_[axis]);
    if (!place) {
      fail(ErrorClass::arg, "coords[", axis, "] is ", coordinates[axis], ", but must be from 0 to ",
           axes_[axis].extent - 1, " because that dimension is not periodic");
    }
    rank += *place * strides_[axis];
  }
  return rank;
}

int Cartesian::shifted(int axis, std::int64_t steps) const {
  if (axis < 0 || axis >= dimensions()) {
    fail(ErrorClass::arg, "direction is ", axis, ", but the grid's ", dimensions(),
         " dimensions are numbered from 0");
  }
  const int own_place = coordinate(own_rank_, axis);
  const std::optional<int> place = wrap(own_place + steps, axes_[axis]);
  return place ? own_rank_ + (*place - own_place) * strides_[axis] : proc_null;
}

}  // namespace skua::topo
