#include "pmix/launcher/node/redirect.hpp"

#include <filesystem>
#include <fstream>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::launcher {
namespace {

constexpr std::string_view audit_library = "/lib/skua/redirect.so";

void append(std::string& list, std::string_view entry) { list += concat(list.empty() ? "" : ":", entry); }

// The names of the libraries that a program needs lie near its start.
std::string head_of(const std::string& program) {
  std::error_code ignored;
  std::string head(std::min<std::size_t>(std::filesystem::file_size(program, ignored), 256 * KiB), '\0');
  head.resize(std::ifstream(program).read(head.data(), std::ssize(head)).gcount());
  return head;
}

// Under LD_AUDIT, glibc sizes static thread-local storage before it has seen the program's libraries, so
// theirs must fit in a reserve. That comes out of every thread's stack, so only sanitizers get a large one.
void reserve_static_tls(Environment& environment, const std::string& program) {
  std::string libraries = head_of(program);
  if (environment.contains("LD_PRELOAD")) libraries += environment["LD_PRELOAD"];
  std::size_t reserve = *parameters().launcher_static_tls;
  for (const char* sanitizer : {"libtsan.so", "liblsan.so"}) {
    if (libraries.find(sanitizer) != std::string::npos) reserve += MiB;
  }
  constexpr std::string_view tunable = "glibc.rtld.optional_static_tls=";
  std::string tunables;
  for (const std::string& entry : split(environment["GLIBC_TUNABLES"], ":")) {
    if (entry.starts_with(tunable)) {
      reserve = std::max<std::size_t>(reserve, std::strtoull(entry.c_str() + tunable.size(), nullptr, 0));
    } else {
      append(tunables, entry);
    }
  }
  append(tunables, concat(tunable, reserve));
  environment["GLIBC_TUNABLES"] = tunables;
}

}  // namespace

void redirect_libraries(Environment& environment, const std::string& program) {
  if (install_prefix().find(':') != std::string::npos) {
    fail(ErrorClass::other, "the dynamic loader cannot use ", install_prefix(),
         ", which has a colon in its name");
  }
  std::string libraries;
  for (const std::string& path : installed_mpi_libraries()) append(libraries, path);
  environment[redirect_variable] = libraries;

  std::string auditors;
  for (const std::string& auditor : split(environment["LD_AUDIT"], ":")) {
    if (!auditor.ends_with(audit_library)) append(auditors, auditor);
  }
  append(auditors, concat(install_prefix(), audit_library));
  environment["LD_AUDIT"] = auditors;
  reserve_static_tls(environment, program);
}

}  // namespace skua::launcher
