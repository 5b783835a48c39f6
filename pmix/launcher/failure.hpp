#pragma once

#include <exception>
#include <optional>
#include <string>
#include <tuple>

namespace skua::launcher {

// A program cannot be run. The status is the one that a shell would give.
struct ProgramError {
  std::string message;
  int status = 0;
};

// Why a job has failed.
struct Failure {
  int status = 1;
  // Empty if there is nothing to tell.
  std::string message;
  // False if no rank depends on the failed one any more, so that the others may finish their work.
  bool ends_job = true;

  auto fields() { return std::tie(status, message, ends_job); }
};

// What `step` throws, if anything.
std::optional<Failure> attempt(const auto& step) try {
  step();
  return std::nullopt;
} catch (const ProgramError& error) {
  return Failure{error.status, error.message};
} catch (const std::exception& error) {
  return Failure{1, error.what()};
}

}  // namespace skua::launcher
