#include "mpi/datatype/reducer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "mpi/base/error.hpp"
#include "mpi/datatype/device_buffers.hpp"
#include "mpi/datatype/device_operands.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua {
namespace {

// The program may describe its structs as plain bytes, so only the extent tells what alignment they can need.
std::size_t alignment_for_function(const Datatype& type) {
  const std::size_t extent = static_cast<std::size_t>(type.extent()) | cache_line;
  return std::max(type.alignment(), extent & -extent);
}

// The address of an element whose data starts at `data`.
std::byte* element_address(const std::byte* data, const Datatype& type) {
  return Buffer::displace(const_cast<std::byte*>(data), -type.true_lower_bound());
}

bool is_usable_in_place(const std::byte* packed, const Datatype& type) {
  return type.is_dense() &&
         reinterpret_cast<std::uintptr_t>(element_address(packed, type)) % alignment_for_function(type) == 0;
}

// Aligned memory for elements as the program's function expects them.
class Elements {
 public:
  Elements(const Datatype& type, Count count) {
    const Footprint data = footprint(type, count);
    // The function may assign whole structs, with the padding before and after their data.
    const std::size_t margin = std::min<std::size_t>(std::abs(type.extent()), 64 * KiB);
    storage_ = std::make_unique_for_overwrite<std::byte[]>(data.bytes + 2 * margin + cache_line);
    const auto lowest = reinterpret_cast<std::uintptr_t>(storage_.get()) + margin - data.offset;
    buffer_ = {reinterpret_cast<std::byte*>(round_up(lowest, cache_line)), count, &type};
  }

  const Buffer& buffer() const { return buffer_; }

 private:
  std::unique_ptr<std::byte[]> storage_;
  Buffer buffer_;
};

}  // namespace

void Reducer::refuse(const Op& op, const Datatype& type) {
  std::string valid;
  for (auto kind = Operator::sum; kind < Operator::replace;
       kind = static_cast<Operator>(static_cast<int>(kind) + 1)) {
    if (type.supports(kind)) valid += concat(Op::predefined(kind).name(), ", ");
  }
  fail(ErrorClass::op, op.name(), " is not defined for ", type.description(), ", which takes ", valid,
       valid.empty() ? "only" : "and", " user-defined operations");
}

void Reducer::combine_by_function(const std::byte* left, const std::byte* right, std::byte* out,
                                  std::size_t bytes) const {
  if (bytes == 0) return;
  const Datatype& type = *type_;
  const auto count = static_cast<Count>(bytes / type.size());
  if (out != left && is_usable_in_place(left, type) && is_usable_in_place(out, type)) {
    if (out != right) std::memcpy(out, right, bytes);
    op_->function()(element_address(left, type), element_address(out, type), count, type);
    return;
  }

  const Count spread = std::max(std::abs(type.extent()), static_cast<Count>(type.size()));
  const Count batch = std::clamp<Count>(static_cast<Count>(32 * KiB) / spread, 1, count);
  const Elements in(type, batch);
  const Elements inout(type, batch);
  for (Count done = 0; done < count; done += batch) {
    const Count elements = std::min(batch, count - done);
    const std::size_t offset = done * type.size();
    const std::size_t length = elements * type.size();
    unpack(in.buffer(), 0, {left + offset, length});
    unpack(inout.buffer(), 0, {right + offset, length});
    op_->function()(in.buffer().address, inout.buffer().address, elements, type);
    pack(inout.buffer(), 0, {out + offset, length});
  }
}

void reduce_local(const Buffer& in, const Buffer& inout, const Op& op) {
  const Reducer reducer(op, *inout.type);
  const std::size_t bytes = in.bytes();
  if (bytes == 0) return;
  if (in.device == nullptr && inout.device == nullptr) {
    if (op.kind() == Operator::none && in.type == inout.type) {
      return op.function()(in.address, inout.address, in.count, *in.type);
    }
    if (in.is_dense() && inout.is_dense())
      return reducer.combine(in.data(), inout.data(), inout.data(), bytes);
  }
  if (reduce_on_device(in, inout, reducer)) return;

  const bool is_on_host = in.device == nullptr && inout.device == nullptr;
  const std::size_t batch =
      std::min(bytes, round_up(is_on_host ? 16 * KiB : device_staging_bytes, reducer.unit()));
  const auto stage = std::make_unique_for_overwrite<std::byte[]>(2 * batch);
  for (std::size_t done = 0; done < bytes; done += batch) {
    const std::span left(stage.get(), std::min(batch, bytes - done));
    const std::span right(stage.get() + batch, left.size());
    pack(in, done, left);
    pack(inout, done, right);
    reducer.combine(left.data(), right.data(), right.data(), right.size());
    unpack(inout, done, right);
  }
}

}  // namespace skua
