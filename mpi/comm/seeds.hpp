#pragma once

#include "mpi/base/hash.hpp"
#include "mpi/core/communicator.hpp"
#include "transport/processes.hpp"

// Seeds for communicators that are not made by a call on all of a parent's members.
namespace skua::comm {

// The same in every process, although the members' ids are not.
inline std::uint64_t fingerprint(const Group& group) {
  std::uint64_t hash = 0;
  for (const ProcessId member : group.members()) hash = mix(hash, transport::name_of(member));
  return hash;
}

// The same on both sides of an intercommunicator.
inline std::uint64_t mix_unordered(std::uint64_t one, std::uint64_t other) {
  return one < other ? mix(one, other) : mix(other, one);
}

inline Communicator::Plan plan_from(std::uint64_t seed, Group& group, Group* remote_group = nullptr) {
  return {group, remote_group, seed, static_cast<int>(seed % INT32_MAX)};
}

// `occasion` covers the members and all that tells their concurrent calls apart. Each member counts the
// calls with that occasion, and so gets the same, new plan.
Communicator::Plan plan_for(std::uint64_t occasion, Group& group, Group* remote_group = nullptr);

}  // namespace skua::comm
