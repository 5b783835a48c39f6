#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <vector>

#include "accelerator/device.hpp"
#include "accelerator/locate.hpp"
#include "mpi/base/parameters.hpp"
#include "tests/accelerator/test_device.hpp"

namespace skua {

using Bytes = std::vector<std::byte>;
using test_device::controls;

inline Bytes random_bytes(std::size_t size, unsigned seed) {
  std::minstd_rand random(seed);
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8);
  return bytes;
}

// Memory on the test accelerator.
class DeviceBytes {
 public:
  explicit DeviceBytes(const Bytes& contents, test_device::Placement placement = {})
      : size_(contents.size()), data_(static_cast<std::byte*>(controls().allocate(size_, placement))) {
    controls().copy(data_, contents.data(), size_);
  }
  ~DeviceBytes() { controls().release(data_); }
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;

  std::byte* data() const { return data_; }
  accelerator::Device& device() const { return *accelerator::locate(data_); }
  Bytes contents() const {
    Bytes bytes(size_);
    controls().copy(bytes.data(), data_, size_);
    return bytes;
  }

 private:
  std::size_t size_;
  std::byte* data_;
};

// Each test starts with the default settings and must leave nothing on the device.
class DeviceTest : public testing::Test {
 protected:
  DeviceTest() {
    set_parameter("accelerator", "test");
    controls().counters = {};
  }
  ~DeviceTest() override {
    accelerator::release_devices();
    EXPECT_EQ(controls().usage.allocated_bytes, 0);
    EXPECT_EQ(controls().usage.imported_bytes, 0);
    controls().settings = {};
    for (AnyParameter* parameter : parameters().registry)
      parameter->assign(parameter->default_text(), "test");
  }

  static void set_parameter(std::string_view name, std::string_view value) {
    find_parameter(parameters().registry, name)->assign(value, "test");
  }
  static test_device::Counters& counters() { return controls().counters; }
};

}  // namespace skua
