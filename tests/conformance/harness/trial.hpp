#pragma once

#include <deque>
#include <functional>

#include "tests/conformance/harness/forms.hpp"

namespace skua::test {

// A way to lay out 32-bit words, with the datatype of one word.
class WordLayout {
 public:
  enum Kind { dense, spaced, shifted, backwards, kinds };

  explicit WordLayout(Kind kind);

  MPI_Datatype type() const { return type_ == MPI_DATATYPE_NULL ? MPI_UINT32_T : type_.get(); }
  int extent() const { return extent_; }
  int lower_bound() const { return lower_bound_; }

 private:
  int extent_;
  int lower_bound_;
  Type type_;
};

class WordBuffer : public Memory {
 public:
  WordBuffer(int count, const WordLayout& layout);

  void* address() const { return data() - layout_.lower_bound(); }
  MPI_Datatype type() const { return layout_.type(); }
  int extent() const { return layout_.extent(); }

 private:
  const WordLayout& layout_;
};

// A reduction of words in any WordLayout, and its model.
class WordOperation {
 public:
  enum Kind { predefined, commutative, ordered, kinds };

  WordOperation(Kind kind, bool large_count);

  MPI_Op op() const { return op_ == MPI_OP_NULL ? MPI_SUM : op_.get(); }
  // The reduction of words_from(rank, 0, count) over the given world ranks, in their order.
  Words expected(const Ints& ranks, int count) const;

 private:
  Kind kind_;
  Op op_;
};

// What one world rank has for another, or for all when `to` is 0.
Words words_from(int from, int to, int count);

// The blocks of a buffer, one for each peer.
struct Blocks {
  Ints counts;
  Ints places;
  int length = 0;

  static Blocks even(int peers, int count);
  // In falling order of rank, with gaps between them.
  static Blocks scattered(const Ints& counts);

  // The buffer when each block holds contents(peer, count).
  Words filled(const std::function<Words(int, int)>& contents) const;
};

// What a collective accepts, and how its size grows.
struct Traits {
  bool reduces = false;
  bool block_per_peer = false;
  bool intercommunicators = true;
};

// One call of a collective: the choices that were drawn for it, and its buffers.
class Trial {
 public:
  Trial(MPI_Comm communicator, int words, Form call_form, Traits traits, int seed);

  WordBuffer& source(const Words& contents) { return add(contents.size(), send_layout_, contents); }
  WordBuffer& target(int length, const Words& contents = {}) {
    return add(length, receive_layout_, contents);
  }

  // A count of up to about `count` that both world ranks agree on. Some are zero.
  int count_between(int from, int to) const;

  template <class Forms, class... Arguments>
  void run(const Forms& forms, const Arguments&... arguments) {
    std::vector<Memory*> memories;
    memories.reserve(buffers_.size());
    for (WordBuffer& buffer : buffers_) memories.push_back(&buffer);
    run_form(form, forms, memories, arguments..., comm);
  }

  std::string description() const;

  MPI_Comm comm;
  Form form;
  bool inter;
  int self;      // In MPI_COMM_WORLD, like the next two.
  Ints members;  // The local group.
  Ints peers;    // The remote group of an intercommunicator, otherwise the local one.
  int rank;
  int peer_count;
  int count;
  bool in_place;
  int root;        // The argument: a rank, MPI_ROOT or MPI_PROC_NULL.
  int world_root;  // The root's rank in MPI_COMM_WORLD.
  bool is_root;
  bool is_leaf;  // Whether this rank exchanges data with the root. An intracommunicator's root does.
  WordOperation operation;

 private:
  WordBuffer& add(int length, const WordLayout& layout, const Words& contents);

  int seed_;
  WordLayout send_layout_;
  WordLayout receive_layout_;
  std::deque<WordBuffer> buffers_;
};

// Runs `check` in every form over sizes, communicators, roots, layouts and operations, in place and not.
void for_each_trial(Traits traits, const std::function<void(Trial&)>& check);

}  // namespace skua::test
