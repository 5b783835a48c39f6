// One rank's share of a square grid, and the exchange of its edges with the neighbouring ranks.

#pragma once

#include <mpi.h>

#include <cstddef>

namespace halo {

// A rank's part of one axis of the grid.
struct Span {
  int offset;  // cells before it
  int cells;
};

// The cells are stored row by row, framed by a halo one cell wide. The halo holds the neighbours' edges,
// or the fixed boundary where there is no neighbour.
class Tile {
 public:
  Tile(int grid_cells, int rank, int ranks) {
    const int periodic[2] = {};
    int place[2] = {};
    MPI_Dims_create(ranks, 2, ranks_);
    MPI_Cart_create(MPI_COMM_WORLD, 2, ranks_, periodic, /*reorder=*/0, &grid_);
    MPI_Cart_coords(grid_, rank, 2, place);
    rows_ = share(grid_cells, place[0], ranks_[0]);
    columns_ = share(grid_cells, place[1], ranks_[1]);
    MPI_Type_contiguous(columns_.cells, MPI_DOUBLE, &row_type_);
    MPI_Type_vector(rows_.cells, 1, pitch(), MPI_DOUBLE, &column_type_);
    MPI_Type_commit(&row_type_);
    MPI_Type_commit(&column_type_);
  }
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  ~Tile() {
    MPI_Type_free(&row_type_);
    MPI_Type_free(&column_type_);
    MPI_Comm_free(&grid_);
  }

  int ranks_down() const { return ranks_[0]; }
  int ranks_across() const { return ranks_[1]; }
  const Span& rows() const { return rows_; }
  const Span& columns() const { return columns_; }
  int pitch() const { return columns_.cells + 2; }
  std::size_t index(int row, int column) const { return static_cast<std::size_t>(row) * pitch() + column; }
  std::size_t storage() const { return index(rows_.cells + 2, 0); }

  // `cells` may point to host or device memory.
  void exchange_halo(double* cells) const {
    // The neighbours come in the order up, down, left, right.
    const int counts[] = {1, 1, 1, 1};
    const MPI_Datatype types[] = {row_type_, row_type_, column_type_, column_type_};
    const MPI_Aint edges[] = {0, byte(rows_.cells - 1, 0), 0, byte(0, columns_.cells - 1)};
    const MPI_Aint halos[] = {byte(0, 1), byte(rows_.cells + 1, 1), byte(1, 0), byte(1, columns_.cells + 1)};
    MPI_Neighbor_alltoallw(cells + index(1, 1), counts, edges, types, cells, counts, halos, types, grid_);
  }

 private:
  MPI_Aint byte(int row, int column) const {
    return static_cast<MPI_Aint>(index(row, column) * sizeof(double));
  }

  static Span share(long grid_cells, int part, int parts) {
    const int offset = static_cast<int>(grid_cells * part / parts);
    return {offset, static_cast<int>(grid_cells * (part + 1) / parts) - offset};
  }

  int ranks_[2] = {};
  MPI_Comm grid_ = MPI_COMM_NULL;
  Span rows_{};
  Span columns_{};
  MPI_Datatype row_type_ = MPI_DATATYPE_NULL;
  MPI_Datatype column_type_ = MPI_DATATYPE_NULL;
};

}  // namespace halo
