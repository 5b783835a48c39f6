#include "mpi/base/bundle.hpp"

#include "mpi/base/error.hpp"

namespace skua {

std::string bundle(const std::vector<std::string>& texts) {
  std::string bundled;
  for (const std::string& text : texts)
    bundled.append(bytes_of(static_cast<std::uint32_t>(text.size()))).append(text);
  return bundled;
}

std::vector<std::string> unbundle(std::string_view bundled) {
  std::vector<std::string> texts;
  while (!bundled.empty()) {
    const auto size = take<std::uint32_t>(bundled);
    if (size > bundled.size()) fail_on_foreign_bytes();
    texts.emplace_back(bundled.substr(0, size));
    bundled.remove_prefix(size);
  }
  return texts;
}

void fail_on_foreign_bytes() {
  fail(ErrorClass::other, "another process does not use this version of Skua MPI");
}

}  // namespace skua
