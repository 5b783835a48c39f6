#include "mpi/topo/dimensions.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "mpi/base/error.hpp"

namespace skua::topo {
namespace {

// Rising, and each as often as it divides the number.
std::vector<int> prime_factors(int number) {
  std::vector<int> primes;
  for (int trial = 2; trial <= number / trial; ++trial) {
    for (; number % trial == 0; number /= trial) primes.push_back(trial);
  }
  if (number > 1) primes.push_back(number);
  return primes;
}

std::vector<int> divisors_of(int number) {
  std::vector<int> divisors;
  for (int trial = 1; trial <= number / trial; ++trial) {
    if (number % trial != 0) continue;
    divisors.push_back(trial);
    if (trial != number / trial) divisors.push_back(number / trial);
  }
  std::sort(divisors.begin(), divisors.end());
  return divisors;
}

// Stops growing once it is beyond any int.
std::int64_t power(int base, std::size_t exponent) {
  std::int64_t result = 1;
  while (exponent-- > 0 && result <= std::numeric_limits<int>::max()) result *= base;
  return result;
}

// Tries falling sequences of factors in lexicographic order, and skips those that cannot beat the best.
class BalancedFactors {
 public:
  // More factors than primes would only add ones.
  BalancedFactors(int product, std::size_t count)
      : primes_(prime_factors(product)),
        divisors_(divisors_of(product)),
        best_(primes_.rbegin(), primes_.rend()) {
    if (count >= primes_.size()) return;
    trial_.resize(count);
    extend(0, product);
  }

  int operator[](std::size_t position) const { return position < best_.size() ? best_[position] : 1; }

 private:
  void extend(std::size_t position, int rest) {
    const std::size_t open = trial_.size() - position;
    if (open == 0) return consider_trial();
    // The next factor is the largest of those to come, so no prime of the rest may exceed it.
    const auto prime =
        std::find_if(primes_.rbegin(), primes_.rend(), [&](int each) { return rest % each == 0; });
    const int lowest = prime == primes_.rend() ? 1 : *prime;
    const int highest = position == 0 ? rest : std::min(rest, trial_[position - 1]);
    for (const int factor : divisors_) {
      if (factor > highest) break;
      if (factor < lowest || rest % factor != 0 || power(factor, open) < rest) continue;
      trial_[position] = factor;
      const int smallest_useful = std::max(trial_.front() - best_spread_, 1);
      if (factor < smallest_useful) continue;
      if (power(smallest_useful, open - 1) > rest / factor) break;
      extend(position + 1, rest / factor);
    }
  }

  void consider_trial() {
    const int spread = trial_.front() - trial_.back();
    const bool ends_higher =
        std::lexicographical_compare(best_.rbegin(), best_.rend(), trial_.rbegin(), trial_.rend());
    if (spread > best_spread_ || (spread == best_spread_ && !ends_higher)) return;
    best_ = trial_;
    best_spread_ = spread;
  }

  std::vector<int> primes_;
  std::vector<int> divisors_;
  std::vector<int> best_;
  std::vector<int> trial_;
  int best_spread_ = std::numeric_limits<int>::max();
};

}  // namespace

void choose_dimensions(int nodes, std::span<int> extents) {
  if (nodes <= 0) fail(ErrorClass::arg, "nnodes is ", nodes, ", but must be positive");
  int rest = nodes;
  std::size_t open = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const int extent = extents[axis];
    if (extent < 0) fail(ErrorClass::dims, "dims[", axis, "] is ", extent, ", but must not be negative");
    if (extent == 0) {
      ++open;
    } else if (rest % extent == 0) {
      rest /= extent;
    } else {
      fail(ErrorClass::dims, "dims[", axis, "] is ", extent, ", but must divide ", rest,
           ", which is what the dimensions before it leave of ", nodes, " nodes");
    }
  }
  if (open == 0 && rest != 1) {
    fail(ErrorClass::dims, "no entry of dims is 0, and their product is ", nodes / rest, ", not ", nodes);
  }
  const BalancedFactors factors(rest, open);
  std::size_t next = 0;
  for (int& extent : extents) {
    if (extent == 0) extent = factors[next++];
  }
}

}  // namespace skua::topo
