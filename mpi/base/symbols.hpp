#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct backtrace_state;

// From addresses of code to functions and source lines.
namespace skua {

// The calls on this thread's stack, innermost first. Each address lies within its instruction.
struct CallStack {
  // Fit for a signal handler. With `from_signal` it starts at the instruction that the signal interrupted.
  void capture(bool from_signal = false);
  std::span<const std::uintptr_t> calls() const { return {addresses, depth}; }

  std::uintptr_t addresses[64];
  std::size_t depth = 0;
};

// The program, or a library that it has loaded.
struct Module {
  // The one that holds an address. If none does, it has an empty name and base 0.
  static Module of(std::uintptr_t address);
  static std::vector<Module> all();

  // Without its folder.
  std::string_view name() const;
  // The same in every process that has loaded it.
  std::string path() const;
  // Such as Fortran's library, which lies between the program and the entry points.
  bool is_part_of_mpi() const;

  // Empty for the program itself.
  const char* loaded_as = nullptr;
  std::uintptr_t base = 0;
};

// Such as "solver+0x1a2b".
std::string place_in(std::string_view module_path, std::uintptr_t offset);
// Empty unless a module exports the function at the address. It reads all of that module's exports.
std::string_view exported_name_at(std::uintptr_t address);
// Any other word than a C++ symbol stays as it is.
std::string demangled(const std::string& symbol);

// Reads symbols and debugging information on first use, which is slow, and keeps them for good. It does not
// call malloc.
class Symbols {
 public:
  // What is not known is empty. A C++ name is mangled.
  struct Frame {
    std::string_view function;
    std::string_view file;
    int line = 0;
  };

  Symbols();
  static const Symbols& shared();

  // The function at `address`, and then those that it is inlined in, as far as there is room. At least one.
  std::span<Frame> frames_at(std::uintptr_t address, std::span<Frame> room) const;
  // The function in the symbol table, which leaves out inlined ones.
  std::string_view symbol_at(std::uintptr_t address) const;
  // Such as "solver.c:12" or, without debugging information, "solver+0x1a2b".
  std::string place_of(std::uintptr_t address) const;

 private:
  [[maybe_unused]] backtrace_state* state_ = nullptr;
};

}  // namespace skua
