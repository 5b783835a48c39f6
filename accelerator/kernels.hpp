#pragma once

#include "accelerator/jobs.hpp"

// What one thread of a kernel does. GPUs and the test accelerator run the same code.
namespace skua::accelerator::kernels {

struct Thread {
  std::size_t index;
  std::size_t count;
};

// Values that are loaded and stored together.
template <class T, std::size_t length, std::size_t alignment>
struct alignas(alignment) Batch {
  T values[length];
};

SKUA_HOST_DEVICE inline Piece piece_at(const PackJob& job, std::size_t position) {
  if (job.pieces == nullptr) return job.only_piece;
  std::size_t low = 0;
  std::size_t high = job.piece_count;
  while (high - low > 1) {
    const std::size_t middle = (low + high) / 2;
    (job.pieces[middle].start <= position ? low : high) = middle;
  }
  return job.pieces[low];
}

template <class Word>
SKUA_HOST_DEVICE void move_words(const PackJob& job, Thread thread) {
  for (std::size_t at = thread.index * sizeof(Word); at < job.bytes; at += thread.count * sizeof(Word)) {
    const Piece piece = piece_at(job, at);
    const std::size_t within = at - piece.start;
    const auto row = static_cast<std::int64_t>(within / piece.block);
    auto* spread = reinterpret_cast<Word*>(piece.address + row * piece.stride + within % piece.block);
    auto* packed = reinterpret_cast<Word*>(job.packed + at);
    *(job.gathers ? packed : spread) = *(job.gathers ? spread : packed);
  }
}

SKUA_HOST_DEVICE inline void run(const PackJob& job, Thread thread) {
  switch (job.word) {
    case 16: return move_words<Batch<std::uint64_t, 2, 16>>(job, thread);
    case 8: return move_words<std::uint64_t>(job, thread);
    case 4: return move_words<std::uint32_t>(job, thread);
    case 2: return move_words<std::uint16_t>(job, thread);
    default: return move_words<std::uint8_t>(job, thread);
  }
}

template <class T, std::size_t length, std::size_t alignment>
SKUA_HOST_DEVICE void combine(Operator op, Batch<T, length, alignment> left,
                              Batch<T, length, alignment>& right) {
  arithmetic::for_each_operator<T>([&](auto candidate) {
    constexpr Operator chosen = decltype(candidate)::value;
    if (chosen != op) return;
    for (std::size_t i = 0; i < length; ++i) {
      right.values[i] = arithmetic::apply<chosen, T>(left.values[i], right.values[i]);
    }
  });
}

template <class Values>
SKUA_HOST_DEVICE void reduce_range(const ReduceJob& job, std::size_t begin, std::size_t end, Thread thread) {
  for (std::size_t at = begin + thread.index * sizeof(Values); at < end;
       at += thread.count * sizeof(Values)) {
    Values result = *reinterpret_cast<const Values*>(job.inputs[0] + at);
    Values pending[ReduceJob::max_pending];
    for (int input = 1, depth = 0; input < job.input_count; ++input) {
      pending[depth++] = result;
      result = *reinterpret_cast<const Values*>(job.inputs[input] + at);
      for (int merge = 0; merge < job.merges[input]; ++merge) combine(job.op, pending[--depth], result);
    }
    for (int output = 0; output < job.output_count; ++output) {
      *reinterpret_cast<Values*>(job.outputs[output] + at) = result;
    }
  }
}

// Memory is fastest 16 bytes at a time, which takes operands that are all aligned to that.
template <class T>
SKUA_HOST_DEVICE void reduce_as(const ReduceJob& job, Thread thread) {
  constexpr std::size_t wide = 16;
  std::size_t wide_bytes = 0;
  if constexpr (wide % sizeof(T) == 0) {
    std::uintptr_t bits = 0;
    for (int i = 0; i < job.input_count; ++i) bits |= reinterpret_cast<std::uintptr_t>(job.inputs[i]);
    for (int i = 0; i < job.output_count; ++i) bits |= reinterpret_cast<std::uintptr_t>(job.outputs[i]);
    if (bits % wide == 0) wide_bytes = job.bytes / wide * wide;
    reduce_range<Batch<T, wide / sizeof(T), wide>>(job, 0, wide_bytes, thread);
  }
  reduce_range<Batch<T, 1, alignof(T)>>(job, wide_bytes, job.bytes, thread);
}

SKUA_HOST_DEVICE inline void run(const ReduceJob& job, Thread thread) {
  arithmetic::for_each_primitive([&](Primitive primitive, auto value) {
    if (primitive == job.primitive) reduce_as<decltype(value)>(job, thread);
  });
}

}  // namespace skua::accelerator::kernels
