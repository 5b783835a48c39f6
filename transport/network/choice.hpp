#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Which network this process uses, if any. The parameter `transport` has the last word.
namespace skua::transport::network {

class Worker;

// What some ranks have done about the network, as sets. It travels as bytes.
struct Choices {
  std::uint8_t settings = 0;
  std::uint8_t opened = 0;
  std::uint8_t unusable = 0;

  void add(const Choices& other);
  void require_one_setting() const;
};

// Opens the best network that works here, if one is needed or asked for. Throws if none does.
Choices choose(bool is_needed, int lanes);
// If the job's ranks have opened different networks, changes to one that all may have and returns true.
bool settle(const Choices& job, int lanes);
// For a job that needed none until it met another. Any thread may call it.
void open_late(int lanes);

bool is_open();
// True if processes on one node are to use the network too.
bool carries_everything();
// Null if the lane has none.
Worker* worker_of(int lane);

// The addresses of this process's workers. Empty if no network is open.
std::string own_address();
// Throws if that process has another network or none.
std::string address_on_lane(std::string_view process_address, int lane, std::string_view whose);

}  // namespace skua::transport::network
