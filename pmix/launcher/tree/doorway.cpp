#include "pmix/launcher/tree/doorway.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <deque>

#include "mpi/base/error.hpp"

namespace skua::launcher {
namespace {

// With more, the one that has waited longest is dropped.
constexpr std::size_t most_callers = 64;

struct Caller {
  Descriptor socket;
  std::string said;
};

Descriptor connect_to(const std::string& address, int port, int type) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = type};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), concat(port).c_str(), &hints, &found) != 0)
    fail(ErrorClass::other, "'", address, "' is not a network address");
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Descriptor connection(socket(found->ai_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connection.get() < 0 ||
      (connect(connection.get(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS))
    fail_system("cannot connect to " + address);
  return connection;
}

Descriptor without_delay(Descriptor connection) {
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return connection;
}

// Its time does not tell how much was right.
bool is_same(const std::string& said, const std::string& secret) {
  int difference = 0;
  for (std::size_t index = 0; index < secret.size(); ++index) difference |= said[index] ^ secret[index];
  return difference == 0;
}

// False if it has hung up. What follows the secret stays unread.
bool listen_to(Caller& caller, std::size_t length) {
  std::string piece(length - caller.said.size(), '\0');
  const ssize_t count = recv(caller.socket.get(), piece.data(), piece.size(), MSG_DONTWAIT);
  if (count > 0) caller.said.append(piece, 0, count);
  return count > 0 || (count < 0 && errno == EAGAIN);
}

}  // namespace

Doorway::Doorway(const std::string& toward) {
  // Connecting a datagram socket sends nothing, but has the kernel choose the route.
  constexpr int discard_port = 9;
  const Descriptor probe = connect_to(toward, discard_port, SOCK_DGRAM);
  sockaddr_in6 storage{};
  auto* const own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  getsockname(probe.get(), own, &size);
  // An IPv4 address has its port in the same place.
  storage.sin6_port = 0;

  listener_ = Descriptor(socket(storage.sin6_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (listener_.get() < 0 || bind(listener_.get(), own, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0)
    fail_system("cannot listen for mpirun");
  getsockname(listener_.get(), own, &size);
  std::array<char, NI_MAXHOST> address{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(own, size, address.data(), address.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  address_ = address.data();
  port_ = port.data();
}

Descriptor Doorway::admit(const std::string& secret, Milliseconds patience) const {
  using Clock = std::chrono::steady_clock;
  constexpr int nap_milliseconds = 200;
  std::deque<Caller> callers;
  for (const auto deadline = Clock::now() + patience; Clock::now() < deadline;) {
    std::vector<pollfd> watched = {{listener_.get(), POLLIN}};
    for (const Caller& caller : callers) watched.push_back({caller.socket.get(), POLLIN});
    poll(watched.data(), watched.size(), nap_milliseconds);

    Descriptor newcomer(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (newcomer.get() >= 0) callers.push_back({std::move(newcomer)});
    for (Caller& caller : callers) {
      const bool is_there = listen_to(caller, secret.size());
      const bool has_said_all = caller.said.size() == secret.size();
      if (has_said_all && is_same(caller.said, secret)) return without_delay(std::move(caller.socket));
      if (has_said_all || !is_there) caller.socket = Descriptor();
    }
    std::erase_if(callers, [](const Caller& caller) { return caller.socket.get() < 0; });
    if (callers.size() > most_callers) callers.pop_front();
  }
  fail(ErrorClass::other, "nobody with the job's secret has connected to ", address_, " port ", port_);
}

Descriptor dial(const std::string& address, int port) {
  return without_delay(connect_to(address, port, SOCK_STREAM));
}

}  // namespace skua::launcher
