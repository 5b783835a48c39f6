#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {

enum class Mode { blocking, nonblocking, persistent };

// One of the six ways to call a collective.
struct Form {
  Mode mode;
  bool large_count;
};

inline constexpr Form all_forms[] = {{Mode::blocking, false},   {Mode::nonblocking, false},
                                     {Mode::persistent, false}, {Mode::blocking, true},
                                     {Mode::nonblocking, true}, {Mode::persistent, true}};

inline std::string describe(Form form) {
  const char* names[] = {"blocking", "nonblocking", "persistent"};
  return text(names[static_cast<int>(form.mode)], form.large_count ? " _c" : "");
}

// The six functions of a collective, as in FORMS(Bcast, Ibcast).
#define FORMS(name, nonblocking_name)                                               \
  std::pair(std::make_tuple(MPI_##name, MPI_##nonblocking_name, MPI_##name##_init), \
            std::make_tuple(MPI_##name##_c, MPI_##nonblocking_name##_c, MPI_##name##_init_c))

// Counts or displacements that suit both the int and the _c form of a call.
class Counts {
 public:
  explicit Counts(const Ints& values) : narrow_(values), wide_(values.begin(), values.end()) {}

  operator const int*() const { return narrow_.data(); }
  // MPI_Count and MPI_Aint are one type in some ABIs and two in others.
  template <class Wide>
    requires(sizeof(Wide) == sizeof(std::int64_t))
  operator const Wide*() const {
    return reinterpret_cast<const Wide*>(wide_.data());
  }

 private:
  Ints narrow_;
  std::vector<std::int64_t> wide_;
};

// Runs a persistent request twice, first on other contents, and frees it.
inline void run_twice(MPI_Request request, const std::vector<Memory*>& buffers) {
  std::vector<Bytes> contents;
  contents.reserve(buffers.size());
  for (Memory* buffer : buffers) {
    contents.push_back(buffer->read());
    buffer->write(Bytes());
  }
  MPI_Start(&request);
  wait_for(request);
  for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i]->write(contents[i]);
  MPI_Start(&request);
  wait_for(request);
  MPI_Request_free(&request);
}

// Runs a collective to its end. The arguments are those of the blocking form.
template <class Forms, class... Arguments>
void run_form(Form form, const Forms& forms, const std::vector<Memory*>& buffers,
              const Arguments&... arguments) {
  const auto run = [&](const auto& functions) {
    const auto [blocking, nonblocking, persistent] = functions;
    MPI_Request request = MPI_REQUEST_NULL;
    if (form.mode == Mode::blocking) {
      blocking(arguments...);
    } else if (form.mode == Mode::nonblocking) {
      nonblocking(arguments..., &request);
      wait_for(request);
    } else {
      persistent(arguments..., MPI_INFO_NULL, &request);
      run_twice(request, buffers);
    }
  };
  form.large_count ? run(forms.second) : run(forms.first);
}

}  // namespace skua::test
