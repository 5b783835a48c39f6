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
      : PartitionedRequest(End::sender, first, partitions, destination, tag, comm),
        count_(first.count),
        marks_(partitions) {}

  static PartitionedSend& from(Request& request) {
    if (typeid(request) != typeid(PartitionedSend)) {
      fail(ErrorClass::request, "the request must come from MPI_Psend_init");
    }
    return static_cast<PartitionedSend&>(request);
  }

  void launch() override {
    if (peer_ == proc_null) return complete();
    if (!has_told_division_) send(Buffer::of_bytes(&division_, sizeof division_), 0);
    has_told_division_ = true;
    ready_mark_ ^= 1;
    unready_ = unready_at_last_send_ = partitions_;
    until_weighing_ = worthwhile_bytes;
    if (partitions_ > 1 && division_.total_bytes > worthwhile_bytes) last_weighed_ = ticks();
    lane().add(*this);
    if (partitions_ == 0) send_ready();
  }

  void await() override {
    const Guard guard(lane().mutex);
    for (const Piece& piece : pieces_in_flight()) static_cast<SendRequest*>(piece.transfer)->note_awaited();
  }

  // Marks the partitions [low, high], or none.
  void mark(int low, int high) {
    for (int partition = low; partition <= high; ++partition) {
      if (!is_unready(partition)) [[unlikely]]
        return refuse(low, high);
    }
    hold({low, high + 1});
    if (unready_ == 0 || until_weighing_ <= 0) send_ready();
  }

  // The partitions ascend.
  void mark(std::span<const int> partitions) {
    for (const int partition : partitions) {
      if (!is_unready(partition)) refuse(partition, partition);
    }
    if (peer_ == proc_null || partitions.empty()) return;
    for (const int partition : partitions) hold({partition, partition + 1});
    if (unready_ == 0 || until_weighing_ <= 0) send_ready();
  }

 private:
  // The partitions [first, end).
  struct Run {
    int first = 0;
    int end = 0;
  };

  // Between rounds all partitions count as ready, as they always do for proc_null.
  bool is_unready(int partition) const {
    return partition >= 0 && partition < partitions_ && marks_[partition] != ready_mark_;
  }

  // Returns only for proc_null.
  [[gnu::noinline]] void refuse(int low, int high) const {
    for (int partition = low; partition <= high; ++partition) {
      check_partition(partition);
      if (peer_ == proc_null) continue;
      if (!is_active()) fail(ErrorClass::request, "the request has not been started");
      if (!is_unready(partition)) fail(ErrorClass::arg, "partition ", partition, " is already marked ready");
    }
  }

  void hold(Run run) {
    std::fill_n(&marks_[run.first], run.end - run.first, ready_mark_);
    unready_ -= run.end - run.first;
    until_weighing_ -= (run.end - run.first) * static_cast<std::int64_t>(division_.partition_bytes);
    if (run.first != latest_.end) [[unlikely]]
      begin_run(run.first);
    latest_.end = run.end;
  }

  [[gnu::noinline]] void begin_run(int first) {
    if (latest_.first != latest_.end) earlier_.push_back(latest_);
    latest_.first = first;
  }

  [[gnu::noinline, gnu::flatten]] void send_ready() {
    if (unready_ != 0 && !is_worth_sending()) return;
    if (unready_ == 0 && division_.total_bytes == 0) send({}, 0);
    send_held();
    if (unready_ != 0) {
      if (!is_idle()) port_.engine().poll();
      last_weighed_ = ticks();
      until_weighing_ = worthwhile_bytes;
    }
    advance();
  }

  bool is_worth_sending() {
    // Reading the clock takes as long as marking several partitions, so it is done less often as a burst goes
    // on.
    const std::size_t held_bytes = (unready_at_last_send_ - unready_) * division_.partition_bytes;
    until_weighing_ =
        static_cast<std::int64_t>(std::clamp(held_bytes, worthwhile_bytes, most_unweighed_bytes));
    const std::int64_t before = std::exchange(last_weighed_, ticks());
    return last_weighed_ - before > burst_gap || held_bytes >= most_held_bytes;
  }

  bool poll() override {
    const bool has_sent = unready_at_last_send_ != unready_;
    if (has_sent) send_held();
    return advance() || has_sent;
  }

  bool advance() {
    const bool moved = reap([](const Piece&) {});
    if (unready_ == 0 && is_idle()) end_round();
    return moved;
  }

  void send_held() {
    if (!earlier_.empty()) send_earlier();
    send(latest_);
    latest_.first = latest_.end = unready_ != 0 ? latest_.end : 0;
    unready_at_last_send_ = unready_;
  }

  // Joins the runs that touch, and sends all but the highest, which becomes the latest.
  [[gnu::noinline]] void send_earlier() {
    earlier_.push_back(latest_);
    std::ranges::sort(earlier_, {}, &Run::first);
    latest_ = earlier_.front();
    for (const Run& run : std::span(earlier_).subspan(1)) {
      if (run.first == latest_.end) {
        latest_.end = run.end;
      } else {
        send(std::exchange(latest_, run));
      }
    }
    earlier_.clear();
  }

  // A buffer with no bytes has one empty message instead.
  void send(Run run) {
    if (division_.total_bytes != 0)
      send(buffer_.slice(run.first * count_, (run.end - run.first) * count_), run.first);
  }

  void send(const Buffer& data, int first_partition) {
    if (data.device != nullptr || !port_.try_send_alone(data, peer_, first_partition))
      submit(data, first_partition);
  }

  [[gnu::noinline]] void submit(const Buffer& data, int first_partition) {
    auto& request = Request::create<SendRequest>(lane(), port_, data, peer_, first_partition);
    pieces_.push_back({&request});
    port_.engine().submit(request);
  }

  const Count count_;  // in each partition
  bool has_told_division_ = false;
  // The mark that means ready changes with each round, so none has to be cleared.
  std::vector<std::uint8_t> marks_;
  std::uint8_t ready_mark_ = 0;
  int unready_ = 0;
  // Those that are ready and not yet sent, and the value of `unready_` before there were any.
  std::vector<Run> earlier_;
  Run latest_;
  int unready_at_last_send_ = 0;
  // The bytes to be marked before is_worth_sending() is asked.
  std::int64_t until_weighing_ = 0;
  std::int64_t last_weighed_ = 0;
};

}  // namespace

Request& partitioned_send_init(const Buffer& first, int partitions, int destination, int tag,
                               Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  return Request::create<PartitionedSend>(comm.lane(), first, partitions, destination, tag, comm)
      .publish_persistent(&comm);
}

[[gnu::flatten]] void mark_ready(Request& request, int partition) {
  PartitionedSend& send = PartitionedSend::from(request);
  const Guard guard(send.lane().mutex);
  send.mark(partition, partition);
}

[[gnu::flatten]] void mark_ready(Request& request, int low, int high) {
  PartitionedSend& send = PartitionedSend::from(request);
  // An empty range is what a loop's arithmetic gives a thread that has no share.
  if (low > high + std::int64_t{1}) {
    fail(ErrorClass::arg, "partition_low is ", low, ", but must not exceed partition_high, which is ", high);
  }
  const Guard guard(send.lane().mutex);
  if (low <= high) send.mark(low, high);
}

void mark_ready(Request& request, std::vector<int> partitions) {
  PartitionedSend& send = PartitionedSend::from(request);
  std::sort(partitions.begin(), partitions.end());
  if (const auto twice = std::adjacent_find(partitions.begin(), partitions.end());
      twice != partitions.end()) {
    fail(ErrorClass::arg, "partition ", *twice, " is in the list twice");
  }
  const Guard guard(send.lane().mutex);
  send.mark(partitions);
}

}  // namespace skua::p2p
