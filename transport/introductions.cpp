#include "transport/introductions.hpp"

#include <sched.h>

#include <algorithm>
#include <cstring>

#include "mpi/base/bundle.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/text.hpp"
#include "transport/faults.hpp"
#include "transport/network/choice.hpp"
#include "transport/shm/handover.hpp"

namespace skua::transport {
namespace {

constexpr int children_per_rank = 128;

// The key of the ranks' valid posts.
std::string& current_key = *new std::string("skua.card");

// What some ranks have in common, or differ in.
struct Consensus {
  std::int16_t lanes;
  std::int16_t network_lanes;
  network::Choices networks;
  std::uint64_t enclosure = shm::handover::sealed;

  void add(const Consensus& other) {
    lanes = std::min(lanes, other.lanes);
    network_lanes = std::min(network_lanes, other.network_lanes);
    networks.add(other.networks);
    if (enclosure != other.enclosure) enclosure = shm::handover::sealed;
  }
};

// What a rank posts. Its network address follows.
struct Notice {
  Card card;
  cpu_set_t cpus;
  Consensus consensus;
};

struct Post : Notice {
  std::string network_address;

  static Post read(std::string_view bytes) { return {take<Notice>(bytes), std::string(bytes)}; }
  static Post of(int rank) { return read(pmix::fetch(rank, current_key.c_str())); }
};

void post(const Notice& notice) {
  pmix::post(current_key.c_str(), bytes_of(notice) + network::own_address());
}

Notice own_notice(const pmix::Job& job, int lanes) {
  const bool spans_nodes = std::ssize(job.local_ranks) != job.size;
  const auto own_lanes = static_cast<std::int16_t>(lanes);
  const auto network_lanes = static_cast<std::int16_t>(std::min(lanes, *parameters().network_lanes));
  const network::Choices networks = network::choose(spans_nodes, network_lanes);
  Notice own{.card = {mix(0, job.name), job.rank, network::carries_everything() ? 0 : 1,
                      mix(0, pmix::host_of(job.rank)), shm::Contact::create(lanes), own_lanes, network_lanes},
             .consensus = {own_lanes, network_lanes, networks, shm::handover::enclosure()}};
  // The call fails only if the machine has more CPUs than the set can hold.
  if (sched_getaffinity(0, sizeof own.cpus, &own.cpus) != 0) std::memset(&own.cpus, 0xff, sizeof own.cpus);
  return own;
}

// The ranks post level by level up a tree, each for those below it, so that rank 0 speaks for the whole job.
Consensus post_up_the_tree(const pmix::Job& job, Notice own) {
  for (std::int64_t stride = 1;; stride *= children_per_rank) {
    const std::int64_t reach = stride * children_per_rank;
    const bool is_top = stride >= job.size;
    const bool has_children = job.rank % reach == 0 && !is_top;
    if (job.rank % stride == 0 && !has_children) post(own);
    pmix::barrier(false);
    if (is_top) return job.rank == 0 ? own.consensus : Post::of(0).consensus;
    const std::int64_t end = has_children ? std::min<std::int64_t>(job.rank + reach, job.size) : 0;
    for (std::int64_t child = job.rank + stride; child < end; child += stride)
      own.consensus.add(Post::of(static_cast<int>(child)).consensus);
  }
}

}  // namespace

std::vector<Introduction> introduce(const pmix::Job& job, int lanes) {
  const Notice own = own_notice(job, lanes);
  Consensus consensus = own.consensus;
  if (std::ssize(job.local_ranks) != job.size) {
    // A rank may be a script that runs several programs, and other nodes remember what the last one posted.
    while (pmix::has_posted(current_key.c_str())) current_key = concat("skua.card.", mix(0, current_key));
    consensus = post_up_the_tree(job, own);
    // A host that has been lost cannot be asked about its ranks later.
    if (network::settle(consensus.networks, own.card.network_lanes) || faults::are_tolerated) {
      current_key += ".again";
      post(own);
      pmix::barrier(true);
    }
  } else if (job.size > 1) {
    post(own);
    pmix::barrier(true);
  }

  std::vector<Introduction> neighbours;
  cpu_set_t cpus = own.cpus;
  for (const std::string& posted : pmix::fetch_from_node(current_key.c_str())) {
    const bool is_own = job.local_ranks[neighbours.size()] == job.rank;
    Post other = is_own ? Post{own, network::own_address()} : Post::read(posted);
    consensus.add(other.consensus);
    CPU_OR(&cpus, &cpus, &other.cpus);
    neighbours.push_back({other.card, std::move(other.network_address)});
  }
  consensus.networks.require_one_setting();
  if (consensus.enclosure == shm::handover::sealed) {
    shm::handover::start();
    if (job.size > 1) pmix::barrier(false);
  }
  for (auto& [card, address] : neighbours) {
    card.lanes = consensus.lanes;
    card.network_lanes = consensus.network_lanes;
    card.job_cpus = CPU_COUNT(&cpus);
  }
  return neighbours;
}

Introduction ask_about(int rank) {
  Post post = Post::of(rank);
  return {post.card, std::move(post.network_address)};
}

}  // namespace skua::transport
