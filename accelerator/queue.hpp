#pragma once

#include <span>
#include <vector>

#include "accelerator/device.hpp"

namespace skua::accelerator {

// `count` rows of device memory. The pitch is at least the width.
struct DeviceRows {
  static DeviceRows run(const std::byte* address, std::size_t bytes) {
    return {const_cast<std::byte*>(address), bytes, bytes, 1};
  }
  std::size_t bytes() const { return width * count; }

  std::byte* address;
  std::size_t width;
  std::size_t pitch;
  std::size_t count;
};

// Sole use of a device for a series of copies and kernels. They run in order and are complete after wait(),
// until which their operands must be left alone. Failures are thrown as Errors.
class Queue {
 public:
  // The size of device_stage().
  static constexpr std::size_t stage_bytes = 4 * MiB;
  // The most pieces that one kernel takes.
  static constexpr std::size_t max_pieces = 64 * KiB;

  explicit Queue(Device& device) : device_(device), engine_(device.engine_), guard_(device.mutex_) {}
  ~Queue();

  // The host side is dense.
  void download(std::byte* to, const DeviceRows& from);
  void upload(const DeviceRows& to, const std::byte* from);
  // Within the device and its mappings.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);

  // One kernel that moves `bytes` between pieces and `packed`, all on the device.
  void gather(std::byte* packed, std::span<const Piece> pieces, std::size_t bytes);
  void scatter(std::span<const Piece> pieces, const std::byte* packed, std::size_t bytes);
  void reduce(const ReduceJob& job);

  void wait();

  // Device memory to pack into, which gather() and scatter() need too. Null if the device is full.
  std::byte* device_stage();

 private:
  struct Delivery {
    std::byte* to;
    const std::byte* from;
    std::size_t bytes;
  };

  std::byte* take_host_stage(std::size_t bytes);
  void upload_as_two_rows(std::byte* to, const std::byte* from, std::size_t width);
  void copy_rows(const Rows& rows);
  void move_pieces(PackJob job, std::span<const Piece> pieces);
  void submitted(Status status, const char* action);

  Device& device_;
  Engine& engine_;
  Guard guard_;
  bool is_busy_ = false;
  std::size_t host_stage_used_ = 0;
  // Downloads that wait() has yet to bring from the host stage.
  std::vector<Delivery> deliveries_;
};

}  // namespace skua::accelerator
