#pragma once

#include <set>

#include "pmix/client/bulletin.hpp"
#include "pmix/launcher/tree/tree.hpp"

namespace skua::launcher {

// The head's end of pmix/client/bulletin.hpp: it keeps the notices, and the questions for the next one.
class Bulletin {
 public:
  explicit Bulletin(Tree& tree) : tree_(tree) {}

  // False if the order concerns ordinary names.
  bool serve(const Publish& order, Sender from);
  bool serve(const LookUp& order, Sender from);

  bool has_notices() const { return !notices_.empty(); }
  // `job` is a PMIx namespace.
  bool is_tolerant(const std::string& job) const;
  void tell_of_end(const std::string& job, int rank, bool is_failure);

 private:
  void post(const std::string& text);

  Tree& tree_;
  std::vector<std::string> notices_;
  std::vector<Sender> waiting_;
  std::set<std::uint64_t> tolerant_jobs_;
  std::set<std::string> revocations_;
  bool has_told_failure_ = false;
  // Until a rank has failed, nobody can be waiting for these in vain.
  std::vector<pmix::Notice> untold_;
};

}  // namespace skua::launcher
