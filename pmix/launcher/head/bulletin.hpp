#pragma once

#include <functional>
#include <set>

#include "pmix/client/bulletin.hpp"
#include "pmix/launcher/tree/tree.hpp"

namespace skua::launcher {

// The head's end of pmix/client/bulletin.hpp: it keeps the notices, and the questions for the next one.
class Bulletin {
 public:
  // Takes the name of a process whose program goes on from now when ranks die.
  using OnTolerant = std::function<void(std::uint64_t)>;

  Bulletin(Tree& tree, OnTolerant on_tolerant) : tree_(tree), on_tolerant_(std::move(on_tolerant)) {}

  // False if the order concerns ordinary names.
  bool serve(const Publish& order, Sender from);
  bool serve(const LookUp& order, Sender from);

  bool has_notices() const { return !notices_.empty(); }
  // `job` is a PMIx namespace.
  void tell_of_end(const std::string& job, int rank, bool is_failure);

 private:
  void post(const std::string& text);

  Tree& tree_;
  OnTolerant on_tolerant_;
  std::vector<std::string> notices_;
  std::vector<Sender> waiting_;
  std::set<std::string> revocations_;
  bool has_told_failure_ = false;
  // Until a rank has failed, nobody can be waiting for these in vain.
  std::vector<pmix::Notice> untold_;
};

}  // namespace skua::launcher
