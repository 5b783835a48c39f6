// One rank's share of a square grid, and the exchange of its edges with the neighbouring ranks.

#pragma once

#include <mpi.h>

#include <cstddef>

namespace halo {

// A rank's part of one axis of the grid.
struct Span {
  int offset;  // cells before it
  int cells;
  int previous_rank;
  int next_rank;
};

// The cells are stored row by row, framed by a halo one cell wide. The halo holds the neighbours' edges,
// or the fixed boundary where there is no neighbour.
class Tile {
 public:
  Tile(int grid_cells, int rank, int ranks)
      : ranks_down_(ranks / squarest_divisor(ranks)),
        ranks_across_(ranks / ranks_down_),
        rows_(share(grid_cells, rank, ranks_down_, ranks_across_)),
        columns_(share(grid_cells, rank, ranks_across_, 1)) {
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
  }

  int ranks_down() const { return ranks_down_; }
  int ranks_across() const { return ranks_across_; }
  const Span& rows() const { return rows_; }
  const Span& columns() const { return columns_; }
  int pitch() const { return columns_.cells + 2; }
  std::size_t index(int row, int column) const { return static_cast<std::size_t>(row) * pitch() + column; }
  std::size_t storage() const { return index(rows_.cells + 2, 0); }

  // `cells` may point to host or device memory.
  void exchange_halo(double* cells) const {
    struct Side {
      int neighbour;
      MPI_Datatype type;
      std::size_t edge;
      std::size_t halo;
    };
    const Side sides[] = {
        {rows_.previous_rank, row_type_, index(1, 1), index(0, 1)},
        {rows_.next_rank, row_type_, index(rows_.cells, 1), index(rows_.cells + 1, 1)},
        {columns_.previous_rank, column_type_, index(1, 1), index(1, 0)},
        {columns_.next_rank, column_type_, index(1, columns_.cells), index(1, columns_.cells + 1)},
    };
    MPI_Request requests[8];
    int count = 0;
    for (const Side& side : sides) {
      MPI_Irecv(cells + side.halo, 1, side.type, side.neighbour, 0, MPI_COMM_WORLD, &requests[count++]);
      MPI_Isend(cells + side.edge, 1, side.type, side.neighbour, 0, MPI_COMM_WORLD, &requests[count++]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  }

 private:
  static int squarest_divisor(int ranks) {
    int best = 1;
    for (int divisor = 2; divisor * divisor <= ranks; ++divisor) {
      if (ranks % divisor == 0) best = divisor;
    }
    return best;
  }

  // The axis is cut into `parts`, and neighbours along it are `stride` ranks apart.
  static Span share(long grid_cells, int rank, int parts, int stride) {
    const int part = rank / stride % parts;
    const int offset = static_cast<int>(grid_cells * part / parts);
    const int end = static_cast<int>(grid_cells * (part + 1) / parts);
    return {offset, end - offset, part > 0 ? rank - stride : MPI_PROC_NULL,
            part + 1 < parts ? rank + stride : MPI_PROC_NULL};
  }

  int ranks_down_;
  int ranks_across_;
  Span rows_;
  Span columns_;
  MPI_Datatype row_type_ = MPI_DATATYPE_NULL;
  MPI_Datatype column_type_ = MPI_DATATYPE_NULL;
};

}  // namespace halo
