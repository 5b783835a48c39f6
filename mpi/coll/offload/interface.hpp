#pragma once

#include <cstddef>
#include <memory>

#include "accelerator/native_memory.hpp"
#include "mpi/base/arithmetic.hpp"

// What a coll component provides. It is mechanism only: the library decides what to hand over, and sees to it
// that all ranks do so in one order. Any thread may make any call.
namespace skua::coll::offload {

enum class Kind { barrier, bcast, allgather, alltoall, reduce, allreduce, reduce_scatter };
using Memory = accelerator::MemoryKind;
enum class Progress { pending, done, failed };

// One rank's part in a collective. Its buffers are packed, and their memory is of one kind on all ranks.
struct Job {
  Kind kind;
  Memory memory = Memory::host;
  // Null in place. A broadcast has only one buffer, which on the root may be this.
  const std::byte* in = nullptr;
  std::size_t in_bytes = 0;
  std::byte* out = nullptr;
  std::size_t out_bytes = 0;
  int root = 0;
  Operator op = Operator::none;
  Primitive primitive = Primitive::uint8;
};

class Operation {
 public:
  virtual ~Operation() = default;
  virtual bool start() noexcept = 0;
  virtual Progress test() noexcept = 0;
};

// What a forming team asks of the library's own collectives.
struct Allgather {
  const void* own;
  void* all;
  std::size_t bytes;
  bool is_done = false;
};

class Team {
 public:
  virtual ~Team() = default;
  // Called until it is no longer pending. Whenever it sets `wanted`, the caller does that first.
  virtual Progress form(Allgather*& wanted) noexcept = 0;
  // Null if the component cannot do this job.
  virtual std::unique_ptr<Operation> prepare(const Job& job) noexcept = 0;
};

class Library {
 public:
  static constexpr unsigned team_ids = 1U << 15;

  // Called once, before the rest. It involves no other process.
  virtual bool open() noexcept = 0;
  virtual bool can_reduce(Operator op, Primitive primitive) const noexcept = 0;
  // The members give the same `id`, and none has another team with it.
  virtual std::unique_ptr<Team> create_team(unsigned id, int rank, int size) noexcept = 0;
  virtual void progress() noexcept = 0;
  // Why this thread's last call failed.
  virtual const char* failure() const noexcept = 0;

 protected:
  ~Library() = default;
};

}  // namespace skua::coll::offload
