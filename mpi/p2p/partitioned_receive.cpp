#include <algorithm>
#include <optional>

#include "mpi/p2p/partitioned.hpp"
#include "mpi/p2p/partitioned_request.hpp"

namespace skua::p2p {
namespace {

// Where a run belongs is known only once its message is there. But as long as runs come in order, the next
// must start where the last one ended, so its receive is posted ahead and the data is copied only once.
class PartitionedReceive final : public PartitionedRequest {
 public:
  PartitionedReceive(const Buffer& first, int partitions, int source, int tag, Communicator& comm)
      : PartitionedRequest(End::receiver, first, partitions, source, tag, comm) {}

  static PartitionedReceive& from(Request& request) {
    if (typeid(request) != typeid(PartitionedReceive)) {
      fail(ErrorClass::request, "the request must come from MPI_Precv_init");
    }
    return static_cast<PartitionedReceive&>(request);
  }

  [[gnu::flatten]] void launch() override {
    if (peer_ == proc_null) {
      status.source = proc_null;
      return complete();
    }
    stray_bytes_.clear();
    matched_bytes_ = arrived_prefix_ = 0;
    is_all_matched_ = false;
    is_in_order_ = true;
    if (!knows_division_) pieces_.push_back({&receive(Buffer::of_bytes(&sent_, sizeof sent_), 0)});
    lane().add(*this);
    if (!knows_division_ || is_truncated() || port_.probe() != nullptr || !post_ahead()) advance();
  }

  bool has_arrived(int partition) const {
    if (is_complete() && error() != nullptr && error()->is_fault()) throw_if_failed();
    if (!is_active() || is_complete()) return true;
    const std::size_t size = division_.partition_bytes;
    const std::size_t in_prefix =
        std::clamp(arrived_prefix_, partition * size, (partition + 1) * size) - partition * size;
    return size != 0 && in_prefix + (stray_bytes_.empty() ? 0 : stray_bytes_[partition]) == size;
  }

 private:
  bool is_truncated() const { return sent_.total_bytes > division_.total_bytes; }

  // The usual cases are that nothing has come, and that all the rest has come in one message.
  bool poll() override {
    if (ahead_ == nullptr || !is_idle()) return advance();
    if (ahead_->is_posted) return port_.probe() != nullptr && advance();
    if (!ahead_->is_complete() || ahead_->error() != nullptr ||
        matched_bytes_ + ahead_->status.bytes != sent_.total_bytes) {
      return advance();
    }
    std::exchange(ahead_, nullptr)->abandon();
    conclude();
    return true;
  }

  void conclude() {
    status = {peer_, tag_, std::min(sent_.total_bytes, division_.total_bytes)};
    end_round();
  }

  [[gnu::noinline]] bool advance() {
    if (!knows_division_) {
      if (!reap([](const Piece&) {})) return false;
      knows_division_ = true;
    }
    if (is_truncated() && error() == nullptr) {
      record(Error(ErrorClass::truncate,
                   concat("the partitions of rank ", peer_, " have ", sent_.total_bytes,
                          " bytes, but the receive buffer holds ", division_.total_bytes)));
    }
    bool moved = false;
    while (!is_all_matched_ && match_next()) moved = true;
    moved |= reap([this](Piece& piece) { take(piece); });
    if (is_all_matched_ && is_idle()) {
      conclude();
      return moved;
    }
    return moved || (faults::any() && give_up());
  }

  // Ends the round if a fault has doomed it. The engine ends the receives of its pieces.
  bool give_up() {
    const std::optional<Error> fault = port_.fault_from(peer_);
    if (!fault || !is_idle() || ahead_ != nullptr) return false;
    record(*fault);
    end_round();
    return true;
  }

  // False if there is nothing to do until another message comes.
  bool match_next() {
    if (ahead_ != nullptr && !ahead_->is_posted) {
      const std::size_t bytes = ahead_->status.bytes;
      add_matched({std::exchange(ahead_, nullptr), ahead_offset_}, bytes);
      return true;
    }
    Message* const message = port_.probe();
    if (message == nullptr) return post_ahead();

    const Status run = message->status();
    const std::size_t start = run.tag * sent_.partition_bytes;
    is_in_order_ &= start == matched_bytes_;
    const std::size_t offset = std::min(start, division_.total_bytes);
    const std::size_t fitting = std::min(run.bytes, division_.total_bytes - offset);
    const std::optional<Buffer> direct = window(offset, fitting);
    Scratch staging = direct ? Scratch() : Scratch(fitting);
    ReceiveRequest& request = receive(direct.value_or(Buffer::of_bytes(staging.data(), fitting)), run.tag);
    add_matched({&request, offset, std::move(staging)}, run.bytes);
    return true;
  }

  bool post_ahead() {
    if (ahead_ != nullptr || !is_in_order_ || sent_.total_bytes == 0 || error() != nullptr) return false;
    const std::optional<Buffer> rest = window(matched_bytes_, sent_.total_bytes - matched_bytes_);
    if (!rest) return false;
    ahead_offset_ = matched_bytes_;
    ahead_ = &receive(*rest, static_cast<int>(ahead_offset_ / sent_.partition_bytes));
    return true;
  }

  void add_matched(Piece piece, std::size_t bytes) {
    pieces_.push_back(std::move(piece));
    matched_bytes_ += bytes;
    is_all_matched_ = matched_bytes_ == sent_.total_bytes;
  }

  // Part of the buffer's packed form as a buffer, unless that would cut elements with gaps in two.
  std::optional<Buffer> window(std::size_t offset, std::size_t bytes) const {
    if (bytes == 0) return Buffer{};
    const std::size_t size = buffer_.type->size();
    if (buffer_.is_dense()) {
      return Buffer::of_bytes(Buffer::displace(buffer_.data(), offset), bytes, buffer_.device);
    }
    if (offset % size != 0 || bytes % size != 0) return std::nullopt;
    return buffer_.slice(offset / size, bytes / size);
  }

  ReceiveRequest& receive(const Buffer& room, int first_partition) {
    return port_.start_receive(room, peer_, first_partition);
  }

  void take(Piece& piece) {
    const std::size_t end = piece.offset + piece.transfer->status.bytes;
    if (piece.staging.size() != 0) {
      try {
        unpack(buffer_, piece.offset, std::exchange(piece.staging, {}).span());
      } catch (const Error& failure) {
        record(failure);
      }
    }
    if (piece.offset == end) return;
    if (piece.offset == arrived_prefix_) {
      arrived_prefix_ = end;
      return;
    }
    stray_bytes_.resize(partitions_);
    std::size_t partition = piece.offset / division_.partition_bytes;
    for (std::size_t offset = piece.offset; offset < end; ++partition) {
      const std::size_t stop = std::min(end, (partition + 1) * division_.partition_bytes);
      stray_bytes_[partition] += stop - std::exchange(offset, stop);
    }
  }

  Division sent_;
  bool knows_division_ = false;
  // All before the prefix's end has arrived. Bytes that came out of order are counted by partition.
  std::size_t arrived_prefix_ = 0;
  std::vector<std::size_t> stray_bytes_;
  // Messages beyond these bytes belong to the next round.
  std::size_t matched_bytes_ = 0;
  bool is_all_matched_ = false;
  bool is_in_order_ = true;
  ReceiveRequest* ahead_ = nullptr;
  std::size_t ahead_offset_ = 0;
};

}  // namespace

Request& partitioned_receive_init(const Buffer& first, int partitions, int source, int tag,
                                  Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  return Request::create<PartitionedReceive>(comm.lane(), first, partitions, source, tag, comm)
      .publish_persistent(&comm);
}

bool has_arrived(Request& request, int partition) {
  PartitionedReceive& receive = PartitionedReceive::from(request);
  receive.check_partition(partition);
  const Guard guard(receive.lane().mutex);
  return receive.lane().test([&] { return receive.has_arrived(partition); });
}

}  // namespace skua::p2p
