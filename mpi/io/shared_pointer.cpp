#include "mpi/io/shared_pointer.hpp"

#include <cstring>
#include <mutex>

#include "mpi/coll/collectives.hpp"
#include "mpi/io/agreement.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/port.hpp"
#include "transport/processes.hpp"
#include "transport/shm/heap.hpp"

namespace skua::io {
namespace {

using transport::shm::Heap;
using transport::shm::heap;

// A rank on another node sends rank 0 an amount, and gets back the value before.
constexpr int tag = 0;

Offset add_to_word(std::byte* word, Offset amount) {
  return std::atomic_ref(*reinterpret_cast<Offset*>(word)).fetch_add(amount);
}

// The word of the last file that was closed. A new one takes eight system calls, a fifth of opening a file.
class SpareWord {
 public:
  Heap::Block take() {
    const std::lock_guard guard(mutex_);
    if (block_.data == nullptr) return heap().allocate(sizeof(Offset));
    std::memset(block_.data, 0, sizeof(Offset));
    return std::exchange(block_, {});
  }
  void give(Heap::Block block) {
    const std::lock_guard guard(mutex_);
    // After a fault, other ranks may not have closed the file.
    if (!faults::any()) std::swap(block, block_);
    if (block.data != nullptr) heap().release(block.data);
  }

 private:
  std::mutex mutex_;
  Heap::Block block_{};
};

constinit SpareWord spare_word;

class PrivateWord final : public SharedPointer {
 public:
  Offset add(Offset amount) override { return word_.fetch_add(amount); }

 private:
  std::atomic<Offset> word_ = 0;
};

// Changes rank 0's word for the ranks on other nodes, one at a time.
class Server final : private Poller {
 public:
  Server(Communicator& comm, std::byte* word) : comm_(comm), word_(word) {
    const Guard guard(comm_.lane().mutex);
    comm_.lane().add(*this);
  }
  ~Server() {
    const Guard guard(comm_.lane().mutex);
    comm_.lane().wait_until([&] { return pending_ == nullptr; });
    comm_.lane().remove(*this);
  }

 private:
  bool poll() override {
    if (pending_ == nullptr) {
      p2p::Message* question = p2p::Port::of(comm_).probe();
      if (question == nullptr) return false;
      client_ = question->status().source;
      start<p2p::ReceiveRequest>(*client_);
    }
    if (!pending_->is_complete()) return false;
    if (pending_->error() != nullptr) client_.reset();
    std::exchange(pending_, nullptr)->abandon();
    if (client_) {
      number_ = add_to_word(word_, number_);
      start<p2p::SendRequest>(*std::exchange(client_, std::nullopt));
    }
    return true;
  }

  template <class Transfer>
  void start(int rank) {
    pending_ = &Request::create<Transfer>(comm_.lane(), p2p::Port::of(comm_),
                                          Buffer::of_bytes(&number_, sizeof number_), rank, tag);
    pending_->launch();
  }

  Communicator& comm_;
  std::byte* word_;
  // The receive of a question from `client_`, or else the send of an answer.
  Request* pending_ = nullptr;
  std::optional<int> client_;
  Offset number_ = 0;
};

// A word of rank 0's shared memory. Most files never use it, so the others map it on first use, and only
// then does its lack matter.
class SharedWord final : public SharedPointer {
 public:
  SharedWord(Communicator& comm, bool is_on_one_node)
      : comm_(comm), is_near_(transport::shares_memory_with(comm.group().process(0))) {
    if (comm.rank() == 0) allocation_.run([&] { block_ = spare_word.take(); });
    coll::bcast(coll::Form::blocking, Buffer::of_bytes(&block_.address, sizeof block_.address), 0, comm);
    if (block_.data != nullptr && !is_on_one_node) server_.emplace(comm, block_.data);
  }
  ~SharedWord() override {
    server_.reset();
    if (block_.data != nullptr) spare_word.give(block_);
  }

  Offset add(Offset amount) override {
    if (block_.data != nullptr) return add_to_word(block_.data, amount);
    if (allocation_.error()) throw Error(*allocation_.error());
    if (block_.address.bytes == 0)
      fail(ErrorClass::no_mem, "rank 0 has no memory for the shared file pointer");
    const std::lock_guard guard(mutex_);
    if (!is_near_) return ask_server(amount);
    if (mapping_.data() == nullptr) mapping_ = transport::shm::Mapping(block_.address);
    return add_to_word(mapping_.data(), amount);
  }

 private:
  Offset ask_server(Offset amount) {
    Offset before = 0;
    Status status;
    p2p::sendrecv(Buffer::of_bytes(&amount, sizeof amount), 0, tag, Buffer::of_bytes(&before, sizeof before),
                  0, tag, comm_, status);
    return before;
  }

  Communicator& comm_;
  bool is_near_;
  Attempt allocation_;
  Heap::Block block_{};
  std::optional<Server> server_;
  std::mutex mutex_;
  transport::shm::Mapping mapping_;
};

}  // namespace

std::unique_ptr<SharedPointer> SharedPointer::create(Communicator& comm, bool is_on_one_node) {
  if (comm.size() == 1) return std::make_unique<PrivateWord>();
  return std::make_unique<SharedWord>(comm, is_on_one_node);
}

}  // namespace skua::io
