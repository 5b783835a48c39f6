#pragma once

#include <mutex>
#include <span>

#include "mpi/core/communicator.hpp"

namespace skua::accelerator {
class ProgramStream;
}

namespace skua::stream {

// An MPIX_Stream. The hints `type` and `value` make it stand for a stream of a GPU.
class Stream : public Object<Stream> {
 public:
  explicit Stream(const Info& hints);
  ~Stream();

  // Null if the communicator has none.
  static Stream* of(const Communicator& comm, int position = 0);
  static void attach(Communicator& comm, std::span<Stream* const> streams);

  // Null unless it stands for a GPU's.
  accelerator::ProgramStream* gpu() const { return gpu_; }

  // Held while work is added.
  std::mutex mutex;

 private:
  accelerator::ProgramStream* gpu_ = nullptr;
};

// MPIX_Info_set_hex: two digits for each byte, in the order of memory.
void set_hex(Info& info, std::string_view key, std::span<const std::byte> value);

}  // namespace skua::stream
