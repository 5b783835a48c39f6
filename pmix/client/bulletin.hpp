#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// mpirun's list of what has gone wrong in its jobs. Every rank that follows it hears all of it, in one order.
namespace skua::pmix {

struct Notice {
  enum class Kind : char {
    // From a rank: its program is past MPI_Init, and goes on when ranks die.
    tolerant = 't',
    failed = 'f',
    // A rank has ended in good order. This is told only once another has failed.
    departed = 'd',
    revoked = 'r'
  };

  Kind kind;
  // A process's name, or a communicator's context.
  std::uint64_t subject;

  std::string text() const { return static_cast<char>(kind) + std::to_string(subject); }
  // More may follow the number.
  static Notice of(const std::string& text) {
    return {static_cast<Kind>(text[0]), std::strtoull(text.c_str() + 1, nullptr, 10)};
  }
};

// Notices are published under this key. With a number appended, a look-up waits for the notice in that place.
inline constexpr std::string_view bulletin_key = "skua.bulletin.";

void post_notice(const Notice& notice);
// From now until leave(), calls `hear` on PMIx's thread with each notice that it has not had yet. Those
// of a program that the job has run before this one are left out.
void follow_bulletin(void (*hear)(const Notice&));
// PMIx_Finalize holds a lock that asking needs, while it waits for the thread that asks.
void stop_following_bulletin();

}  // namespace skua::pmix
