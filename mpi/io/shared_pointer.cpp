#include "mpi/io/shared_pointer.hpp"

#include "mpi/coll/collectives.hpp"
#include "mpi/io/agreement.hpp"
#include "transport/processes.hpp"
#include "transport/shm/heap.hpp"

namespace skua::io {
namespace {

using transport::shm::heap;

class PrivateWord final : public SharedPointer {
 public:
  Offset add(Offset amount) override { return word_.fetch_add(amount); }

 private:
  std::atomic<Offset> word_ = 0;
};

// A word of rank 0's shared memory. Most files never use it, so the others map it on first use, and only
// then does its lack matter.
class SharedWord final : public SharedPointer {
 public:
  explicit SharedWord(Communicator& comm) : is_near_(transport::shares_memory_with(comm.group().process(0))) {
    if (comm.rank() == 0) allocation_.run([&] { block_ = heap().allocate(sizeof(Offset)); });
    coll::bcast(coll::Form::blocking, Buffer::of_bytes(&block_.address, sizeof block_.address), 0, comm);
  }
  ~SharedWord() override {
    if (block_.data != nullptr) heap().release(block_.data);
  }

  Offset add(Offset amount) override {
    return std::atomic_ref(*reinterpret_cast<Offset*>(memory())).fetch_add(amount);
  }

 private:
  std::byte* memory() {
    if (block_.data != nullptr) return block_.data;
    if (allocation_.error()) throw Error(*allocation_.error());
    if (block_.address.bytes == 0)
      fail(ErrorClass::no_mem, "rank 0 has no memory for the shared file pointer");
    if (!is_near_)
      fail(ErrorClass::unsupported_operation, "a shared file pointer needs all ranks on one node");
    const Guard guard(mutex_);
    if (mapping_.data() == nullptr) mapping_ = transport::shm::Mapping(block_.address);
    return mapping_.data();
  }

  bool is_near_;
  Attempt allocation_;
  transport::shm::Heap::Block block_{};
  OptionalMutex mutex_;
  transport::shm::Mapping mapping_;
};

}  // namespace

std::unique_ptr<SharedPointer> SharedPointer::create(Communicator& comm) {
  if (comm.size() == 1) return std::make_unique<PrivateWord>();
  return std::make_unique<SharedWord>(comm);
}

}  // namespace skua::io
