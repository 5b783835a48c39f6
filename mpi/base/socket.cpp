#include "mpi/base/socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "mpi/base/error.hpp"
#include "mpi/base/units.hpp"

namespace skua {
namespace {

// Enough for the roll of any group.
constexpr std::uint32_t longest_message = 64 * MiB;

// The events that have come, which are none if the deadline has passed.
int await(int socket, short events, Deadline deadline) {
  pollfd watched{socket, events};
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    poll(&watched, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX)));
  } while (watched.revents == 0 && Clock::now() < deadline);
  return watched.revents;
}

bool transfer(int socket, short direction, void* data, std::size_t size, Deadline deadline) {
  for (auto* rest = static_cast<char*>(data); size > 0;) {
    if (await(socket, direction, deadline) == 0) return false;
    const ssize_t count = direction == POLLOUT ? send(socket, rest, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                               : recv(socket, rest, size, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) continue;
    if (count <= 0) return false;
    rest += count;
    size -= count;
  }
  return true;
}

// `action` is bind or connect.
std::optional<Descriptor> socket_at(const std::string& name, decltype(connect) action) {
  Descriptor end(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (end.get() < 0) fail_system("cannot open a socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (action(end.get(), reinterpret_cast<sockaddr*>(&address), size) != 0) return std::nullopt;
  return end;
}

bool leads_to_this_user(const Descriptor& socket) {
  ucred other{};
  socklen_t size = sizeof other;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 && other.uid == geteuid();
}

// A message of one byte, with room for a descriptor.
struct Carrier {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

void send_descriptor(const Descriptor& socket, int file) {
  Carrier carrier;
  cmsghdr* const header = CMSG_FIRSTHDR(&carrier.message);
  *header = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &file, sizeof file);
  sendmsg(socket.get(), &carrier.message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::optional<Descriptor> receive_descriptor(const Descriptor& socket) {
  Carrier carrier;
  await(socket.get(), POLLIN, never);
  if (recvmsg(socket.get(), &carrier.message, MSG_CMSG_CLOEXEC) != 1) return std::nullopt;
  const cmsghdr* const header = CMSG_FIRSTHDR(&carrier.message);
  if (header == nullptr) fail(ErrorClass::other, "cannot receive a descriptor: too many open files");
  int file = -1;
  std::memcpy(&file, CMSG_DATA(header), sizeof file);
  return Descriptor(file);
}

bool send_message(int socket, std::string_view message, Deadline deadline) {
  auto size = static_cast<std::uint32_t>(message.size());
  return transfer(socket, POLLOUT, &size, sizeof size, deadline) &&
         transfer(socket, POLLOUT, const_cast<char*>(message.data()), size, deadline);
}

std::optional<std::string> receive_message(int socket, Deadline deadline) {
  std::uint32_t size = 0;
  if (!transfer(socket, POLLIN, &size, sizeof size, deadline) || size > longest_message) return std::nullopt;
  std::string message(size, '\0');
  if (!transfer(socket, POLLIN, message.data(), size, deadline)) return std::nullopt;
  return message;
}

std::optional<Descriptor> dial(const std::string& name) {
  std::optional<Descriptor> end = socket_at(name, connect);
  if (end && !leads_to_this_user(*end)) end.reset();
  return end;
}

std::optional<Listener> Listener::open(const std::string& name) {
  std::optional<Descriptor> end = socket_at(name, bind);
  if (!end) return std::nullopt;
  if (listen(end->get(), SOMAXCONN) != 0) fail_system("cannot listen on a socket");
  return Listener(std::move(*end));
}

std::optional<Descriptor> Listener::answer(Deadline deadline) const {
  while (await(socket_.get(), POLLIN, deadline) == POLLIN) {
    Descriptor caller(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (caller.get() < 0 && errno != EAGAIN && errno != ECONNABORTED)
      fail_system("cannot accept a connection");
    if (leads_to_this_user(caller)) return caller;
    if (Clock::now() >= deadline) break;
  }
  return std::nullopt;
}

void Listener::shut() const { shutdown(socket_.get(), SHUT_RDWR); }

}  // namespace skua
