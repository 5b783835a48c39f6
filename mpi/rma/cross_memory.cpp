#include "mpi/rma/cross_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "mpi/base/copy_bytes.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/scratch.hpp"
#include "mpi/datatype/runs.hpp"
#include "transport/faults.hpp"

namespace skua::rma {
namespace {

using SystemCall = decltype(&process_vm_readv);

// Copies between consecutive local bytes and any remote runs, with many runs to a system call.
class RunCopier {
 public:
  RunCopier(SystemCall call, int pid, std::byte* local) : call_(call), pid_(pid), local_(local) {}

  void add(std::byte* remote, std::size_t bytes) {
    if (count_ == runs_.size()) finish();
    runs_[count_++] = {remote, bytes};
    bytes_ += bytes;
  }

  // Copies the runs added so far, and hands out the next `bytes` of the local side.
  std::byte* skip(std::size_t bytes) {
    finish();
    return std::exchange(local_, local_ + bytes);
  }

  void finish() {
    for (iovec* run = runs_.data(); bytes_ != 0;) {
      const iovec here{local_, bytes_};
      const ssize_t result = call_(pid_, &here, 1, run, runs_.data() + count_ - run, 0);
      if (result <= 0) refuse(*run);
      // The kernel stops short at 2 GiB, and at a bad address.
      auto copied = static_cast<std::size_t>(result);
      local_ += copied;
      bytes_ -= copied;
      if (bytes_ == 0) break;
      for (; copied >= run->iov_len; ++run) copied -= run->iov_len;
      *run = {static_cast<std::byte*>(run->iov_base) + copied, run->iov_len - copied};
    }
    count_ = 0;
  }

 private:
  [[noreturn]] void refuse(const iovec& run) const {
    if (errno == ESRCH && faults::are_tolerated)
      fail(ErrorClass::proc_failed, "the target, process ", pid_, ", has failed");
    if (errno != EFAULT) fail_system(concat("cannot reach the window of process ", pid_));
    fail(ErrorClass::rma_range, "cannot copy between ", static_cast<const void*>(local_), " and ",
         static_cast<const void*>(run.iov_base), " in the window of process ", pid_,
         ": one of them has been freed or is not ordinary memory");
  }

  SystemCall call_;
  int pid_;
  std::byte* local_;
  std::array<iovec, 256> runs_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

void copy_run(SystemCall call, int pid, std::byte* local, std::byte* remote, std::size_t bytes) {
  RunCopier copier(call, pid, local);
  copier.add(remote, bytes);
  copier.finish();
}

// The kernel takes as long over a run as over a kilobyte. Gaps so short lie in the pages of their rows.
bool is_best_read_with_gaps(const Strided& pattern) {
  return pattern.rows > 2 && pattern.stride >= static_cast<Displacement>(pattern.block) &&
         pattern.stride <= static_cast<Displacement>(KiB);
}

void read_with_gaps(int pid, std::byte* first_row, const Strided& pattern, std::byte* out) {
  const auto stride = static_cast<std::size_t>(pattern.stride);
  const std::size_t batch = std::min(pattern.rows, Operation::piece_bytes / stride);
  const Scratch stage(batch * stride);
  for (std::size_t done = 0; done < pattern.rows; done += batch) {
    const std::size_t rows = std::min(batch, pattern.rows - done);
    copy_run(process_vm_readv, pid, stage.data(), first_row + done * stride,
             (rows - 1) * stride + pattern.block);
    for (std::size_t row = 0; row < rows; ++row, out += pattern.block) {
      copy_bytes(out, stage.data() + row * stride, pattern.block);
    }
  }
}

void copy_packed(SystemCall call, int pid, const Buffer& remote, std::size_t offset,
                 std::span<std::byte> local) {
  if (remote.is_dense()) return copy_run(call, pid, local.data(), remote.data() + offset, local.size());
  RunCopier copier(call, pid, local.data());
  for_each_strided(*remote.type, offset, local.size(), [&](const Strided& pattern) {
    std::byte* row = Buffer::displace(remote.address, pattern.offset);
    if (call == process_vm_readv && is_best_read_with_gaps(pattern)) {
      return read_with_gaps(pid, row, pattern, copier.skip(pattern.rows * pattern.block));
    }
    for (std::size_t left = pattern.rows; left != 0; --left, row = Buffer::displace(row, pattern.stride)) {
      copier.add(row, pattern.block);
    }
  });
  copier.finish();
}

}  // namespace

void CrossMemory::read(std::size_t offset, std::span<std::byte> out) {
  copy_packed(process_vm_readv, pid_, target_, offset, out);
}

void CrossMemory::write(std::size_t offset, std::span<const std::byte> in) {
  copy_packed(process_vm_writev, pid_, target_, offset, {const_cast<std::byte*>(in.data()), in.size()});
}

}  // namespace skua::rma
