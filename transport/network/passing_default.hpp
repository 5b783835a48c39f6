#pragma once

#include <cstdlib>

namespace skua::transport::network {

// Gives a library's variable a value unless the user has, for as long as this lives. So the program's own use
// of that library, and its children's, find the library's defaults.
class PassingDefault {
 public:
  PassingDefault(const char* name, const char* value) : name_(std::getenv(name) == nullptr ? name : nullptr) {
    if (name_ != nullptr) setenv(name_, value, 0);
  }
  ~PassingDefault() {
    if (name_ != nullptr) unsetenv(name_);
  }
  PassingDefault(const PassingDefault&) = delete;
  PassingDefault& operator=(const PassingDefault&) = delete;

 private:
  const char* name_;
};

}  // namespace skua::transport::network
