#include <algorithm>

#include "mpi/base/ticks.hpp"
#include "mpi/p2p/partitioned.hpp"
#include "mpi/p2p/partitioned_request.hpp"

namespace skua::p2p {
namespace {

// A ready partition leaves at once, unless it is too small to be worth a message or the program is marking
// partitions faster than they could be sent. Then it waits for its neighbours, or for the next progress.
constexpr std::size_t worthwhile_bytes = 4 * KiB;
constexpr std::int64_t burst_gap = 6000;  // ticks
constexpr std::size_t most_unweighed_bytes = 64 * KiB;
constexpr std::size_t most_held_bytes = 1 * MiB;

class PartitionedSend final : public PartitionedRequest {
 public:
  PartitionedSend(const Buffer& first, int partitions, int destination, int tag, Communicator& comm)
      : PartitionedRequest(End::sender, first, partitions, destination, tag, comm), count_(first.count) {}

  static PartitionedSend& from(Request& request) {
    if (typeid(request) != typeid(PartitionedSend)) {
      fail(ErrorClass::request, "the request must come from MPI_Psend_init");
    }
    return static_cast<PartitionedSend&>(request);
  }

  void launch() override {
    if (peer_ == proc_null) return complete();
    is_ready_.assign(partitions_, 0);
    unready_ = partitions_;
    unweighed_bytes_ = 0;
    if (partitions_ > 1 && division_.total_bytes > worthwhile_bytes) last_weighed_ = ticks();
    if (!std::exchange(has_told_division_, true)) send(Buffer::of_bytes(&division_, sizeof division_), 0);
    lane().add(*this);
    if (partitions_ == 0) send_ready();
  }

  void await() override {
    const Guard guard(lane().mutex);
    for (const Piece& piece : pieces_in_flight()) static_cast<SendRequest*>(piece.transfer)->note_awaited();
  }

  void check_unready(int partition) const {
    if (partition < 0 || partition >= partitions_) check_partition(partition);
    if (peer_ == proc_null) return;
    if (!is_active()) fail(ErrorClass::request, "the request has not been started");
    if (is_ready_[partition] != 0) fail(ErrorClass::arg, "partition ", partition, " is already marked ready");
  }

  void mark(int partition) {
    if (peer_ == proc_null) return;
    is_ready_[partition] = 1;
    --unready_;
    held_.push_back(partition);
    unweighed_bytes_ += division_.partition_bytes;
  }

  // Follows the marks of one call.
  void send_ready() {
    if (peer_ == proc_null) return;
    if (unready_ == 0 && division_.total_bytes == 0) send({}, 0);
    if (unready_ == 0 || is_worth_sending()) {
      send_held();
      if (unready_ != 0) {
        if (!is_idle()) port_.engine().poll();
        last_weighed_ = ticks();
      }
      advance();
    }
  }

 private:
  bool is_worth_sending() {
    // Reading the clock takes as long as marking a partition, so it is done less often as a burst goes on.
    const std::size_t held_bytes = held_.size() * division_.partition_bytes;
    if (unweighed_bytes_ < std::clamp(held_bytes / 2, worthwhile_bytes, most_unweighed_bytes)) return false;
    unweighed_bytes_ = 0;
    const std::int64_t before = std::exchange(last_weighed_, ticks());
    return last_weighed_ - before > burst_gap || held_bytes >= most_held_bytes;
  }

  bool poll() override {
    const bool has_sent = !held_.empty();
    send_held();
    return advance() || has_sent;
  }

  [[gnu::noinline]] bool advance() {
    const bool moved = reap([](const Piece&) {});
    if (unready_ == 0 && is_idle()) end_round();
    return moved;
  }

  // A buffer with no bytes has one empty message instead.
  [[gnu::noinline]] void send_held() {
    if (division_.total_bytes == 0) held_.clear();
    if (!std::is_sorted(held_.begin(), held_.end())) std::sort(held_.begin(), held_.end());
    for (auto run = held_.begin(); run != held_.end();) {
      auto end = run + 1;
      while (end != held_.end() && *end == end[-1] + 1) ++end;
      send(buffer_.slice(*run * count_, (end - run) * count_), *run);
      run = end;
    }
    held_.clear();
  }

  void send(const Buffer& data, int first_partition) {
    if (data.device == nullptr && port_.try_send(data, peer_, first_partition)) return;
    auto& request = Request::create<SendRequest>(lane(), port_, data, peer_, first_partition);
    pieces_.push_back({&request});
    port_.engine().submit(request);
  }

  const Count count_;  // in each partition
  bool has_told_division_ = false;
  std::vector<std::uint8_t> is_ready_;
  int unready_ = 0;
  // Ready, and not yet sent.
  std::vector<int> held_;
  // Marked since is_worth_sending() last looked at the clock.
  std::size_t unweighed_bytes_ = 0;
  std::int64_t last_weighed_ = 0;
};

}  // namespace

Request& partitioned_send_init(const Buffer& first, int partitions, int destination, int tag,
                               Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  return Request::create<PartitionedSend>(comm.lane(), first, partitions, destination, tag, comm)
      .publish_persistent(&comm);
}

[[gnu::flatten]] void mark_ready(Request& request, int low, int high) {
  PartitionedSend& send = PartitionedSend::from(request);
  // An empty range is what a loop's arithmetic gives a thread that has no share.
  if (low > high + std::int64_t{1}) {
    fail(ErrorClass::arg, "partition_low is ", low, ", but must not exceed partition_high, which is ", high);
  }
  const Guard guard(send.lane().mutex);
  for (int partition = low; partition <= high; ++partition) send.check_unready(partition);
  for (int partition = low; partition <= high; ++partition) send.mark(partition);
  if (low <= high) send.send_ready();
}

void mark_ready(Request& request, std::vector<int> partitions) {
  PartitionedSend& send = PartitionedSend::from(request);
  std::sort(partitions.begin(), partitions.end());
  if (const auto twice = std::adjacent_find(partitions.begin(), partitions.end());
      twice != partitions.end()) {
    fail(ErrorClass::arg, "partition ", *twice, " is in the list twice");
  }
  const Guard guard(send.lane().mutex);
  for (const int partition : partitions) send.check_unready(partition);
  for (const int partition : partitions) send.mark(partition);
  if (!partitions.empty()) send.send_ready();
}

}  // namespace skua::p2p
