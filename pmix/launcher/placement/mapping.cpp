#include "pmix/launcher/placement/mapping.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::launcher {
namespace {

Level cpu_level(const Placement& placement) {
  const bool hwthreads = placement.hwthreads_as_cpus || placement.map_by == Level::hwthread ||
                         placement.bind_to == Level::hwthread;
  return hwthreads ? Level::hwthread : Level::core;
}

void add(CpuSet& cpus, const CpuSet& more) {
  for (const int cpu : more) {
    const auto place = std::ranges::lower_bound(cpus, cpu);
    if (place == cpus.end() || *place != cpu) cpus.insert(place, cpu);
  }
}

// `count` parts from `first` on, going round at the end.
CpuSet joined(const std::vector<CpuSet>& parts, std::size_t first, std::size_t count) {
  CpuSet cpus;
  for (std::size_t step = 0; step < std::min(count, parts.size()); ++step) {
    add(cpus, parts[(first + step) % parts.size()]);
  }
  return cpus;
}

std::vector<CpuSet> overlapping(std::vector<CpuSet> parts, const CpuSet& domain) {
  std::erase_if(parts,
                [&](const CpuSet& part) { return std::ranges::find_first_of(part, domain) == part.end(); });
  return parts;
}

const CpuSet& numbered(const std::vector<CpuSet>& parts, std::string_view what, std::string_view number) {
  return parts[parse_integer(what, number, 0, std::ssize(parts) - 1)];
}

// Equal shares leave room for the ranks' threads, and let the kernel keep concurrent jobs apart.
std::vector<CpuSet> split_evenly(const Topology& topology, std::size_t rank_count) {
  std::vector<CpuSet> parts = topology.parts(Level::core);
  if (rank_count > parts.size()) parts = topology.parts(Level::hwthread);
  std::vector<CpuSet> bindings(rank_count);
  if (rank_count > parts.size()) return bindings;
  for (std::size_t rank = 0; rank < rank_count; ++rank) {
    const std::size_t first = rank * parts.size() / rank_count;
    bindings[rank] = joined(parts, first, (rank + 1) * parts.size() / rank_count - first);
  }
  return bindings;
}

// Deals ranks to the objects of one level, and within each to those of the level that they bind to.
std::vector<CpuSet> deal(const Topology& topology, const Placement& placement, std::size_t rank_count) {
  const bool by_cpus = placement.cpus_per_rank > 0;
  const std::size_t width = by_cpus ? placement.cpus_per_rank : 1;
  // Several CPUs do not fit in one core, so `core:PE=n` means consecutive runs of cores.
  const Level domain_level =
      by_cpus && placement.map_by <= cpu_level(placement) ? Level::node : placement.map_by;
  const std::vector<CpuSet> targets =
      topology.parts(by_cpus ? cpu_level(placement) : placement.bind_to.value_or(placement.map_by));
  std::vector<std::vector<CpuSet>> domains;
  for (const CpuSet& domain : topology.parts(domain_level)) domains.push_back(overlapping(targets, domain));

  const std::size_t run = std::max(placement.ranks_per_object, 1);
  std::vector<std::size_t> taken(domains.size());
  std::vector<CpuSet> bindings;
  for (std::size_t rank = 0; rank < rank_count; ++rank) {
    const std::size_t domain = rank / run % domains.size();
    bindings.push_back(joined(domains[domain], taken[domain], width));
    taken[domain] += width;
  }
  return bindings;
}

std::vector<CpuSet> as_given(const Topology& topology, const std::vector<CpuSet>& given,
                             std::size_t rank_count) {
  const CpuSet allowed = topology.parts(Level::node).front();
  std::vector<CpuSet> bindings;
  for (std::size_t rank = 0; rank < rank_count; ++rank) {
    const CpuSet& cpus = bindings.emplace_back(given[rank % given.size()]);
    if (!std::ranges::includes(allowed, cpus)) {
      fail(ErrorClass::arg, "rank ", rank, " is to run on CPUs ", cpu_list_text(cpus),
           ", but this job may use only ", cpu_list_text(allowed));
    }
  }
  return bindings;
}

}  // namespace

CpuSet cpus_of_slots(const Topology& topology, const Placement& placement, std::string_view slots) {
  CpuSet cpus;
  for (std::string_view group : split(slots, ";")) {
    std::vector<CpuSet> parts = topology.parts(cpu_level(placement));
    if (const std::size_t colon = group.find(':'); colon != std::string_view::npos) {
      parts =
          overlapping(parts, numbered(topology.parts(Level::package), "the socket", group.substr(0, colon)));
      group.remove_prefix(colon + 1);
    }
    if (group == "*") {
      add(cpus, joined(parts, 0, parts.size()));
    } else {
      for (const int slot : parse_number_list(group)) add(cpus, numbered(parts, "the slot", concat(slot)));
    }
  }
  if (cpus.empty()) fail(ErrorClass::arg, "the slot list is empty");
  return cpus;
}

int rank_capacity(const Topology& topology, const Placement& placement) {
  const auto count = [&](Level level) { return static_cast<int>(topology.parts(level).size()); };
  if (placement.ranks_per_object > 0) return placement.ranks_per_object * count(placement.map_by);
  return std::max(count(cpu_level(placement)) / std::max(placement.cpus_per_rank, 1), 1);
}

std::vector<CpuSet> bind_ranks(const Topology& topology, const Placement& placement, int rank_count) {
  if (!placement.given_cpus.empty()) return as_given(topology, placement.given_cpus, rank_count);
  const bool asked_to_bind = placement.bind_to || placement.cpus_per_rank > 0;
  const bool oversubscribed = rank_count > std::ssize(topology.parts(Level::hwthread));
  if (placement.unbound || (oversubscribed && !asked_to_bind)) return std::vector<CpuSet>(rank_count);
  if (placement.map_by == Level::node && !asked_to_bind) return split_evenly(topology, rank_count);
  return deal(topology, placement, rank_count);
}

}  // namespace skua::launcher
