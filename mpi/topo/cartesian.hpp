#pragma once

#include "mpi/topo/topology.hpp"

namespace skua::topo {

// A grid whose ranks are in row-major order. Each axis gives two neighbours, first the lower one.
class Cartesian final : public Topology {
 public:
  struct Axis {
    int extent;
    bool is_periodic;
  };

  // The number of ranks in a grid. Throws unless the parent has so many.
  static int count_nodes(Integers extents, const Communicator& parent);
  static Ref<Communicator> create(Communicator& parent, Integers extents, Integers periods);
  // MPI_Cart_sub.
  static Ref<Communicator> slice(Communicator& parent, Integers is_kept);

  static const Cartesian& of(const Communicator& comm) {
    return static_cast<const Cartesian&>(Topology::of(comm, Kind::cartesian));
  }

  Cartesian(std::vector<Axis> axes, int own_rank);

  int dimensions() const { return static_cast<int>(axes_.size()); }
  // MPI_Cart_get.
  void describe(std::span<int> extents, std::span<int> periods, std::span<int> own_coordinates) const;
  void coordinates_of(int rank, std::span<int> coordinates) const;
  int rank_at(Integers coordinates) const;
  // The rank so many steps from this one along an axis, or proc_null beyond its end.
  int shifted(int axis, std::int64_t steps) const;

 private:
  int coordinate(int rank, int axis) const { return rank / strides_[axis] % axes_[axis].extent; }

  std::vector<Axis> axes_;
  // How many ranks apart the neighbours along each axis are.
  std::vector<int> strides_;
  int size_ = 1;
  int own_rank_;
};

}  // namespace skua::topo
