#include "mpi/datatype/device_buffers.hpp"

#include <algorithm>
#include <utility>

#include "accelerator/queue.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua {
namespace {

using accelerator::DeviceRows;
using accelerator::Piece;
using accelerator::Queue;

// A stretch of the packed form that one kernel can move.
struct Batch {
  // From the start of the whole transfer.
  std::size_t position = 0;
  std::size_t bytes = 0;
  std::vector<Piece> pieces;

  DeviceRows rows(std::size_t index) const {
    const Piece& piece = pieces[index];
    const std::size_t end = index + 1 < pieces.size() ? pieces[index + 1].start : bytes;
    return {piece.address, piece.block, static_cast<std::size_t>(piece.stride),
            (end - piece.start) / piece.block};
  }
};

// Each batch has been moved before the next is made, since they share the device stage.
template <class Move>
void for_each_batch(Queue& queue, const Buffer& buffer, std::size_t offset, std::size_t bytes, Move move) {
  Batch batch;
  const auto flush = [&] {
    if (batch.bytes == 0) return;
    move(batch);
    queue.wait();
    batch.position += std::exchange(batch.bytes, 0);
    batch.pieces.clear();
  };
  while (batch.position < bytes) {
    const std::size_t length = std::min(bytes - batch.position, Queue::stage_bytes);
    for_each_strided(*buffer.type, offset + batch.position, length, [&](const Strided& part) {
      batch.pieces.push_back(
          {batch.bytes, Buffer::displace(buffer.address, part.offset), part.block, part.stride});
      batch.bytes += part.block * part.rows;
      if (batch.pieces.size() == Queue::max_pieces) flush();
    });
    flush();
  }
}

// Copy engines need no switch of context on a shared GPU, but they spend some nanoseconds on every row.
bool suits_copy_engine(const Batch& batch) {
  // A strided range that starts and ends inside a row has three pieces.
  constexpr std::size_t most_copies = 3;
  constexpr std::size_t long_row = 256;
  if (batch.pieces.size() > most_copies) return false;
  for (std::size_t index = 0; index < batch.pieces.size(); ++index) {
    const DeviceRows rows = batch.rows(index);
    if (rows.count == 1) continue;
    if (rows.pitch < rows.width || rows.pitch > accelerator::Rows::max_pitch) return false;
    if (rows.width < long_row && rows.count > static_cast<std::size_t>(*parameters().device_row_limit)) {
      return false;
    }
  }
  return true;
}

template <class Copy>
void copy_pieces(const Batch& batch, Copy copy) {
  for (std::size_t index = 0; index < batch.pieces.size(); ++index) {
    copy(batch.rows(index), batch.position + batch.pieces[index].start);
  }
}

// Returns false if the batch is left for a kernel.
template <class Copy>
bool move_by_copies(Queue& queue, const Batch& batch, Copy copy) {
  try {
    if (suits_copy_engine(batch)) {
      copy_pieces(batch, copy);
      return true;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Rows that lie in different allocations are refused, and are no trouble to a kernel.
  }
  if (queue.device_stage() != nullptr) return false;

  // The device is full. This is slow, but a failure here would leave a receiver with a spoilt message.
  copy_pieces(batch, [&](const DeviceRows& rows, std::size_t at) {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::byte* address = Buffer::displace(rows.address, static_cast<Displacement>(row * rows.pitch));
      copy(DeviceRows::run(address, rows.width), at + row * rows.width);
    }
  });
  return true;
}

template <class Copy>
void download_by_kernel(Queue& queue, const Batch& batch, Copy copy) {
  queue.gather(queue.device_stage(), batch.pieces, batch.bytes);
  copy(DeviceRows::run(queue.device_stage(), batch.bytes), batch.position);
}

template <class Copy>
void upload_by_kernel(Queue& queue, const Batch& batch, Copy copy) {
  copy(DeviceRows::run(queue.device_stage(), batch.bytes), batch.position);
  queue.scatter(batch.pieces, queue.device_stage(), batch.bytes);
}

// Makes a batch of each series of dense buffers on one device.
template <class Move>
void for_each_device(std::span<const Buffer> buffers, Move move) {
  // A kernel takes two copies beside its launch, and a turn on a shared GPU.
  constexpr std::size_t fewest_for_kernel = 8;
  Batch batch;
  for (auto next = buffers.begin(); next != buffers.end();) {
    accelerator::Device& device = *next->device;
    for (; next != buffers.end() && next->device == &device; ++next) {
      batch.pieces.push_back(
          {batch.bytes, next->data(), next->bytes(), static_cast<std::int64_t>(next->bytes())});
      batch.bytes += next->bytes();
    }
    Queue queue(device);
    move(queue, batch,
         batch.pieces.size() >= fewest_for_kernel && batch.bytes <= Queue::stage_bytes &&
             !device.is_time_sliced() && queue.device_stage() != nullptr);
    queue.wait();
    batch = {batch.position + batch.bytes};
  }
}

void gather(Queue& queue, const Buffer& from, std::size_t offset, std::span<std::byte> packed) {
  for_each_batch(queue, from, offset, packed.size(), [&](const Batch& batch) {
    queue.gather(packed.data() + batch.position, batch.pieces, batch.bytes);
  });
}

void scatter(Queue& queue, const Buffer& to, std::size_t offset, std::span<const std::byte> packed) {
  for_each_batch(queue, to, offset, packed.size(), [&](const Batch& batch) {
    queue.scatter(batch.pieces, packed.data() + batch.position, batch.bytes);
  });
}

bool copy_on_device(const Buffer& from, const Buffer& to, std::size_t bytes) {
  Queue queue(*from.device);
  if (from.is_dense() && to.is_dense()) {
    queue.copy(to.data(), from.data(), bytes);
    queue.wait();
  } else if (queue.device_stage() == nullptr) {
    return false;
  } else if (to.is_dense()) {
    gather(queue, from, 0, {to.data(), bytes});
  } else if (from.is_dense()) {
    scatter(queue, to, 0, {from.data(), bytes});
  } else {
    for (std::size_t offset = 0; offset < bytes; offset += Queue::stage_bytes) {
      const std::span stage(queue.device_stage(), std::min(bytes - offset, Queue::stage_bytes));
      gather(queue, from, offset, stage);
      scatter(queue, to, offset, stage);
    }
  }
  return true;
}

}  // namespace

void pack_from_device(const Buffer& from, std::size_t offset, std::span<std::byte> out) {
  Queue queue(*from.device);
  if (from.is_dense()) {
    queue.download(out.data(), DeviceRows::run(from.data() + offset, out.size()));
    return queue.wait();
  }
  for_each_batch(queue, from, offset, out.size(), [&](const Batch& batch) {
    const auto copy = [&](const DeviceRows& rows, std::size_t at) { queue.download(&out[at], rows); };
    if (!move_by_copies(queue, batch, copy)) download_by_kernel(queue, batch, copy);
  });
}

void unpack_to_device(const Buffer& to, std::size_t offset, std::span<const std::byte> in) {
  Queue queue(*to.device);
  if (to.is_dense()) {
    queue.upload(DeviceRows::run(to.data() + offset, in.size()), in.data());
    return queue.wait();
  }
  for_each_batch(queue, to, offset, in.size(), [&](const Batch& batch) {
    const auto copy = [&](const DeviceRows& rows, std::size_t at) { queue.upload(rows, &in[at]); };
    if (!move_by_copies(queue, batch, copy)) upload_by_kernel(queue, batch, copy);
  });
}

void copy_with_device(const Buffer& from, const Buffer& to, std::size_t bytes) {
  if (from.device == to.device && copy_on_device(from, to, bytes)) return;
  if (from.is_plain()) return unpack_to_device(to, 0, {from.data(), bytes});
  if (to.is_plain()) return pack_from_device(from, 0, {to.data(), bytes});

  std::vector<std::byte> stage(std::min(bytes, device_staging_bytes));
  for (std::size_t done = 0; done < bytes; done += stage.size()) {
    const std::span piece(stage.data(), std::min(stage.size(), bytes - done));
    pack(from, done, piece);
    unpack(to, done, piece);
  }
}

void pack_all_from_device(std::span<const Buffer> from, std::byte* out) {
  for_each_device(from, [&](Queue& queue, const Batch& batch, bool by_kernel) {
    const auto copy = [&](const DeviceRows& rows, std::size_t at) { queue.download(out + at, rows); };
    by_kernel ? download_by_kernel(queue, batch, copy) : copy_pieces(batch, copy);
  });
}

void unpack_all_to_device(std::span<const Buffer> to, const std::byte* in) {
  for_each_device(to, [&](Queue& queue, const Batch& batch, bool by_kernel) {
    const auto copy = [&](const DeviceRows& rows, std::size_t at) { queue.upload(rows, in + at); };
    by_kernel ? upload_by_kernel(queue, batch, copy) : copy_pieces(batch, copy);
  });
}

}  // namespace skua
