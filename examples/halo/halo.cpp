// Heat spreads through a square plate until its temperature settles. Each rank owns a tile of the plate and
// swaps edges with its neighbours at every step. The result is compared with the exact answer.
//
//   mpicxx -O2 halo.cpp -o halo                      for the host
//   nvcc -ccbin mpicxx -x cu -O2 halo.cpp -o halo    for a GPU, if the machine has one
//   mpirun -n 4 ./halo [MOST_STEPS]

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "processor.hpp"
#include "tile.hpp"

namespace halo {
namespace {

constexpr int default_grid_cells = 128;
constexpr int steps_between_checks = 100;
constexpr double settled_residual = 1e-5;
constexpr double allowed_error = 1e-10;

// One Jacobi step: a cell becomes the mean of its four neighbours.
struct Relax {
  const double* before;
  double* after;
  int pitch;

  HOST_AND_DEVICE void operator()(int row, int column) const {
    const long cell = static_cast<long>(row) * pitch + column;
    after[cell] = (before[cell - pitch] + before[cell + pitch] + before[cell - 1] + before[cell + 1]) / 4;
  }
};

// The plate starts as a saddle, which a step leaves alone, plus a wave, which a step scales by a constant.
// So every cell is known after any number of steps, up to rounding.
std::vector<double> exact_answer(const Tile& tile, int grid_cells, int steps) {
  const double spacing = 1.0 / (grid_cells + 1);
  const double amplitude = std::pow((std::cos(M_PI * spacing) + std::cos(2 * M_PI * spacing)) / 2, steps);
  std::vector<double> cells(tile.storage());
  Host::for_each_cell(tile.rows().cells + 2, tile.columns().cells + 2, [&](int row, int column) {
    const double y = (tile.rows().offset + row - 1) * spacing;
    const double x = (tile.columns().offset + column - 1) * spacing;
    cells[tile.index(row - 1, column - 1)] =
        x * x - y * y + amplitude * std::sin(M_PI * x) * std::sin(2 * M_PI * y);
  });
  return cells;
}

// The root mean square over the whole plate.
double distance(const Tile& tile, int grid_cells, const std::vector<double>& a,
                const std::vector<double>& b) {
  double squares = 0;
  Host::for_each_cell(tile.rows().cells, tile.columns().cells, [&](int row, int column) {
    squares += std::pow(a[tile.index(row, column)] - b[tile.index(row, column)], 2);
  });
  MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return std::sqrt(squares) / grid_cells;
}

template <class Processor>
bool solve(int rank, int ranks, int most_steps) {
  const int grid_cells = std::max(default_grid_cells, ranks);
  const Tile tile(grid_cells, rank, ranks);
  const auto on_host = [&](const Array& array) { return Processor::download(array, tile.storage()); };
  Array current = Processor::upload(exact_answer(tile, grid_cells, 0));
  Array previous = Processor::upload(on_host(current));

  const double start = MPI_Wtime();
  int steps = 0;
  double residual = INFINITY;
  while (residual > settled_residual && steps < most_steps) {
    tile.exchange_halo(current.get());
    std::swap(current, previous);
    Processor::for_each_cell(tile.rows().cells, tile.columns().cells,
                             Relax{previous.get(), current.get(), tile.pitch()});
    if (++steps % steps_between_checks == 0) {
      residual = distance(tile, grid_cells, on_host(current), on_host(previous));
    }
  }
  const double seconds = MPI_Wtime() - start;

  const double error = distance(tile, grid_cells, on_host(current), exact_answer(tile, grid_cells, steps));
  const bool correct = error < allowed_error;
  if (rank == 0) {
    std::printf("A plate of %d x %d cells on %d x %d ranks, in the memory of %s\n", grid_cells, grid_cells,
                tile.ranks_down(), tile.ranks_across(), Processor::name);
    std::printf("Residual %.2e after %d steps and %.4f s\n", residual, steps, seconds);
    std::printf("Distance from the exact answer %.2e: %s\n", error, correct ? "correct" : "WRONG");
  }
  return correct;
}

bool solve_on_best_processor(int rank, int ranks, int most_steps) {
#ifdef __CUDACC__
  if (Gpu::choose(rank)) return solve<Gpu>(rank, ranks, most_steps);
#endif
  return solve<Host>(rank, ranks, most_steps);
}

int step_limit(const std::string& text) {
  char* end = nullptr;
  const long steps = std::strtol(text.c_str(), &end, 10);
  if (*end != '\0' || steps < 1 || steps > 1000000) {
    throw std::invalid_argument("the number of steps is '" + text + "'; it must be from 1 to 1000000");
  }
  return static_cast<int>(steps);
}

}  // namespace
}  // namespace halo

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool correct = false;
  try {
    correct = halo::solve_on_best_processor(rank, ranks, halo::step_limit(argc > 1 ? argv[1] : "100000"));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "halo: rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return correct ? 0 : 1;
}
