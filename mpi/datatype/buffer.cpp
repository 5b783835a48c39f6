#include "mpi/datatype/buffer.hpp"

#include <cstring>

#include "mpi/datatype/device_buffers.hpp"
#include "mpi/datatype/narrow_rows.hpp"
#include "mpi/datatype/walk.hpp"

namespace skua {
namespace {

// Calls use(copy_block), where copy_block(to, from) moves `length` bytes. A short block takes one move of
// a fixed size or two that overlap, so that a loop over blocks makes no calls.
template <class Use>
[[gnu::always_inline]] inline void with_block_copier(std::size_t length, Use use) {
  const auto moves_of = [&]<std::size_t width>() {
    if (length == width)
      return use([](std::byte* to, const std::byte* from) { std::memcpy(to, from, width); });
    use([rest = length - width](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, width);
      std::memcpy(to + rest, from + rest, width);
    });
  };
  if (length < 8) {
    if (length >= 4) return moves_of.template operator()<4>();
    if (length >= 2) return moves_of.template operator()<2>();
    return use([](std::byte* to, const std::byte* from) { *to = *from; });
  }
  if (length < 16) return moves_of.template operator()<8>();
  if (length < 32) return moves_of.template operator()<16>();
  if (length <= 64) return moves_of.template operator()<32>();
  use([length](std::byte* to, const std::byte* from) { std::memcpy(to, from, length); });
}

// A position in rows that are `stride` apart.
struct RowCursor {
  std::byte* first;
  Displacement stride;

  std::byte* operator[](Displacement row) const { return Buffer::displace(first, row * stride); }
  void skip(Displacement rows) { first = (*this)[rows]; }
};

// Packs words four at a time, which leaves one store for each 16 bytes. Returns the rows that are left.
template <class Word>
std::size_t gather_words(RowCursor& to, RowCursor& from, std::size_t rows) {
  using Four [[gnu::vector_size(4 * sizeof(Word))]] = Word;
  const auto word = [&](Displacement row) {
    Word value = 0;
    std::memcpy(&value, from[row], sizeof value);
    return value;
  };
  for (; rows >= 4; rows -= 4, to.skip(4), from.skip(4)) {
    const Four words{word(0), word(1), word(2), word(3)};
    std::memcpy(to.first, &words, sizeof words);
  }
  return rows;
}

[[gnu::flatten, gnu::noinline]] void copy_rows(RowCursor to, RowCursor from, std::size_t block,
                                               std::size_t rows) {
  const auto copy_each = [&](auto copy_block) {
    for (; rows != 0; --rows, to.skip(1), from.skip(1)) copy_block(to.first, from.first);
  };
  constexpr std::size_t chunk = 16;
  if (block > 2 * chunk && block <= 8 * chunk) {
    return copy_each([last = block - chunk](std::byte* out, const std::byte* in) {
      for (std::size_t done = 0; done < last; done += chunk) std::memcpy(out + done, in + done, chunk);
      std::memcpy(out + last, in + last, chunk);
    });
  }
  if (block == 4 && to.stride == 4) rows = gather_words<std::uint32_t>(to, from, rows);
  if (block == 8 && to.stride == 8) rows = gather_words<std::uint64_t>(to, from, rows);
  with_block_copier(block, [&](auto copy_block) {
    // Stepping the addresses after each row would allow only one row in a cycle.
    for (; block <= chunk && rows >= 4; rows -= 4, to.skip(4), from.skip(4)) {
#pragma GCC unroll 4
      for (Displacement row = 0; row < 4; ++row) copy_block(to[row], from[row]);
    }
    copy_each(copy_block);
  });
}

// The rows of a flat sequence, if they are worth shuffling and their runs lie in order.
std::optional<NarrowRows> as_narrow_rows(const Sequence& sequence, Displacement stride, std::size_t rows) {
  if (!NarrowRows::are_worth_shuffling(stride, sequence.count(), rows)) return std::nullopt;
  NarrowRows narrow{0, static_cast<std::size_t>(stride), rows};
  Displacement end = 0;
  for (std::size_t i = 0; i < sequence.count(); ++i) {
    if (sequence.offsets[i] < end) return std::nullopt;
    end = wrapping_sum(sequence.offsets[i], sequence.length_of(i));
    if (end > stride) return std::nullopt;
    narrow.data |= NarrowRows::run(sequence.offsets[i], sequence.length_of(i));
  }
  return narrow;
}

// Moves what a walk visits to or from consecutive packed bytes.
template <PackDirection direction>
class Mover {
 public:
  Mover(std::byte* address, std::byte* packed) : address_(address), packed_(packed) {}

  void run(Displacement offset, std::size_t length) {
    move_run(at(offset), packed_, length);
    packed_ += length;
  }

  void strided(const Strided& pattern) {
    const auto [offset, block, stride, rows] = pattern;
    if (NarrowRows::are_worth_shuffling(stride, 1, rows) && block <= static_cast<std::size_t>(stride)) {
      const NarrowRows narrow{NarrowRows::run(0, block), static_cast<std::size_t>(stride), rows};
      narrow.move(direction, at(offset), packed_);
    } else {
      move_rows(pattern, packed_, static_cast<Displacement>(block));
    }
    packed_ += block * rows;
  }

  [[gnu::flatten, gnu::noinline]] void runs(Displacement origin, const Sequence& sequence, std::size_t first,
                                            std::size_t last) {
    // Locals, because a store of bytes could otherwise change any of them.
    std::byte* const base = at(origin);
    const Displacement* const offsets = sequence.offsets.data();
    const std::size_t* const starts = sequence.starts.data();
    std::byte* packed = packed_;
    packed_ += starts[last] - starts[first];
    if (const std::size_t length = sequence.run_length; length != 0) {
      with_block_copier(length, [&](auto copy_block) {
        for (std::size_t i = first; i < last; ++i, packed += length)
          move(copy_block, base + offsets[i], packed);
      });
      return;
    }
    for (std::size_t i = first; i < last; ++i) {
      const std::size_t length = starts[i + 1] - starts[i];
      move_run(base + offsets[i], packed, length);
      packed += length;
    }
  }

  // An array of structs goes field by field, a cache-sized batch at a time, so that each loop has one length.
  void rows_of_runs(Displacement origin, Displacement stride, std::size_t rows, const Sequence& sequence) {
    constexpr std::size_t most_fields = 16;
    constexpr std::size_t batch = 64;
    const std::size_t fields = sequence.offsets.size();
    const std::size_t row_bytes = sequence.starts.back();
    if (const std::optional<NarrowRows> narrow = as_narrow_rows(sequence, stride, rows)) {
      narrow->move(direction, at(origin), packed_);
      packed_ += rows * row_bytes;
      return;
    }
    const bool by_field = fields <= most_fields && fields < rows && row_bytes <= 4 * cache_line;
    for (std::size_t row = 0; row < rows; row += by_field ? batch : 1) {
      const Displacement start = origin + static_cast<Displacement>(row) * stride;
      if (!by_field) {
        runs(start, sequence, 0, fields);
        continue;
      }
      const std::size_t batch_rows = std::min(batch, rows - row);
      for (std::size_t i = 0; i < fields; ++i) {
        move_rows({start + sequence.offsets[i], sequence.length_of(i), stride, batch_rows},
                  packed_ + sequence.starts[i], static_cast<Displacement>(row_bytes));
      }
      packed_ += batch_rows * row_bytes;
    }
  }

 private:
  std::byte* at(Displacement offset) const { return Buffer::displace(address_, offset); }

  template <class CopyBlock>
  static void move(CopyBlock copy_block, std::byte* laid_out, std::byte* packed) {
    direction == PackDirection::pack ? copy_block(packed, laid_out) : copy_block(laid_out, packed);
  }

  static void move_run(std::byte* laid_out, std::byte* packed, std::size_t length) {
    with_block_copier(length, [=](auto copy_block) { move(copy_block, laid_out, packed); });
  }

  void move_rows(const Strided& pattern, std::byte* packed, Displacement packed_stride) const {
    if constexpr (direction == PackDirection::pack) {
      copy_rows({packed, packed_stride}, {at(pattern.offset), pattern.stride}, pattern.block, pattern.rows);
    } else {
      copy_rows({at(pattern.offset), pattern.stride}, {packed, packed_stride}, pattern.block, pattern.rows);
    }
  }

  std::byte* address_;
  std::byte* packed_;
};

// Copies as many whole rows as fit in `bytes` if both sides have rows of one length, and says how many bytes.
std::size_t copy_matching_rows(const Buffer& from, const Buffer& to, std::size_t bytes) {
  const std::optional<Strided> source = as_strided(*from.type, from.count);
  const std::optional<Strided> target = as_strided(*to.type, to.count);
  if (!source || !target || source->block != target->block) return 0;
  const std::size_t rows = bytes / source->block;
  copy_rows({Buffer::displace(to.address, target->offset), target->stride},
            {Buffer::displace(from.address, source->offset), source->stride}, source->block, rows);
  return rows * source->block;
}

}  // namespace

void pack(const Buffer& from, std::size_t offset, std::span<std::byte> out) {
  if (from.device != nullptr) return pack_from_device(from, offset, out);
  Mover<PackDirection::pack> mover(from.address, out.data());
  Walk(mover).elements(*from.type, offset, out.size());
}

void unpack(const Buffer& to, std::size_t offset, std::span<const std::byte> in) {
  if (to.device != nullptr) return unpack_to_device(to, offset, in);
  Mover<PackDirection::unpack> mover(to.address, const_cast<std::byte*>(in.data()));
  Walk(mover).elements(*to.type, offset, in.size());
}

void copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  if (bytes == 0) return;
  if (from.device != nullptr || to.device != nullptr) return copy_with_device(from, to, bytes);
  if (from.is_dense() && to.is_dense()) {
    std::memmove(to.data(), from.data(), bytes);
    return;
  }
  if (from.is_dense()) return unpack(to, 0, {from.data(), bytes});
  if (to.is_dense()) return pack(from, 0, {to.data(), bytes});

  alignas(cache_line) std::byte stage[8 * KiB];
  for (std::size_t done = copy_matching_rows(from, to, bytes); done < bytes; done += sizeof stage) {
    const std::span piece(stage, std::min(sizeof stage, bytes - done));
    pack(from, done, piece);
    unpack(to, done, piece);
  }
}

}  // namespace skua
