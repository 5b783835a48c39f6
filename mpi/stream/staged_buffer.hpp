#pragma once

#include "accelerator/program_stream.hpp"
#include "mpi/datatype/buffer.hpp"

namespace skua::stream {

// A buffer of an enqueued operation. Device data goes through pinned memory by work on the program's own
// stream. The progress thread then needs nothing of the GPU, whose queues may all be stuck behind the held
// stream. It is for the thread that adds work, which destroys it after adding the last work on it.
class StagedBuffer {
 public:
  enum class Form { packed, typed };

  StagedBuffer(accelerator::ProgramStream& stream, const Buffer& buffer, Form form);
  ~StagedBuffer();
  StagedBuffer(const StagedBuffer&) = delete;
  StagedBuffer& operator=(const StagedBuffer&) = delete;

  // What to communicate from or into. With Form::typed it has the buffer's datatype.
  Buffer operand() const;

  void download() { move(true); }
  void upload() { move(false); }

 private:
  void make_pack_job();
  void move(bool to_host);

  accelerator::ProgramStream& stream_;
  Buffer buffer_;
  // Empty if the buffer is used where it lies.
  accelerator::PinnedBlock data_;
  accelerator::PinnedBlock table_;
  accelerator::PackJob job_{};
};

}  // namespace skua::stream
