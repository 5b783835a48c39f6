#include "mpi/stream/staged_buffer.hpp"

#include <cstring>

#include "mpi/base/parameters.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::stream {

using FirstUse = accelerator::ProgramStream::FirstUse;

StagedBuffer::StagedBuffer(accelerator::ProgramStream& stream, const Buffer& buffer, Form form)
    : stream_(stream), buffer_(buffer) {
  const std::size_t bytes = buffer.bytes();
  if (buffer.device == nullptr || bytes == 0 || bytes > *parameters().device_stream_stage_limit) return;
  if (!buffer.is_dense() && (form == Form::typed || buffer.device != &stream.device())) return;
  data_ = stream.take(bytes, FirstUse::in_stream_order);
  try {
    if (!buffer.is_dense()) make_pack_job();
  } catch (...) {
    stream.give_back(data_);
    throw;
  }
}

StagedBuffer::~StagedBuffer() {
  if (data_.address != nullptr) stream_.give_back(data_);
  if (table_.address != nullptr) stream_.give_back(table_);
}

void StagedBuffer::make_pack_job() {
  std::vector<accelerator::Piece> pieces;
  for_each_strided(*buffer_.type, 0, buffer_.bytes(), [&](const Strided& part) {
    pieces.push_back({job_.bytes, Buffer::displace(buffer_.address, part.offset), part.block, part.stride});
    job_.bytes += part.block * part.rows;
  });
  job_.packed = data_.mapped;
  job_.describe(pieces);
  if (pieces.size() == 1) return;
  const std::size_t table_bytes = std::span(pieces).size_bytes();
  table_ = stream_.take(table_bytes, FirstUse::at_once);
  std::memcpy(table_.address, pieces.data(), table_bytes);
  job_.pieces = reinterpret_cast<const accelerator::Piece*>(table_.mapped);
}

Buffer StagedBuffer::operand() const {
  if (data_.address == nullptr) return buffer_;
  if (!buffer_.is_dense()) return Buffer::of_bytes(data_.address, buffer_.bytes());
  return {Buffer::displace(data_.address, -buffer_.type->true_lower_bound()), buffer_.count, buffer_.type};
}

void StagedBuffer::move(bool to_host) {
  if (data_.address == nullptr) return;
  if (job_.bytes != 0) {
    job_.gathers = to_host;
    stream_.launch(job_);
  } else if (to_host) {
    stream_.copy(data_.address, buffer_.data(), buffer_.bytes());
  } else {
    stream_.copy(buffer_.data(), data_.address, buffer_.bytes());
  }
}

}  // namespace skua::stream
