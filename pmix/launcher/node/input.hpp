#pragma once

#include "pmix/launcher/tree/tree.hpp"

// Standard input for a rank on another host than mpirun's. One block is on its way at a time.
namespace skua::launcher {

// Sends this process's standard input to `node` for as long as that takes it.
void forward_input(EventLoop& loop, Tree& tree, int node);

// The receiving end.
class InputFeed {
 public:
  InputFeed(EventLoop& loop, Tree& tree);

  // The file that the rank is to read.
  Descriptor open();

 private:
  EventLoop& loop_;
  Tree& tree_;
  std::optional<Outlet> outlet_;
  Sender asker_;
};

}  // namespace skua::launcher
