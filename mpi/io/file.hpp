#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "mpi/core/request.hpp"
#include "mpi/io/hints.hpp"
#include "mpi/io/mapped_region.hpp"
#include "mpi/io/shared_pointer.hpp"
#include "mpi/io/view.hpp"

namespace skua::io {

class Attempt;

// The bits of an access mode.
enum Mode : int {
  append = 1,
  create = 2,
  delete_on_close = 4,
  exclusive = 8,
  read_only = 16,
  read_write = 32,
  sequential = 64,
  unique_open = 128,
  write_only = 256,
};

enum class Whence { current, end, start };

// What gives an access its offset.
enum class Pointer { none, individual, shared, ordered };

// What collective calls change. An access keeps those that it started with.
struct Settings {
  View view;
  Hints hints;
  bool atomic = false;
  // Whether any rank's view is made of short runs.
  bool fragmented = false;
};

// An open file. access.hpp reads and writes it.
class File : public Object<File> {
 public:
  // A split collective that has begun.
  struct Split {
    Request* request = nullptr;
    Direction direction{};
    Pointer pointer{};
  };

  // Collective, as are the members that follow. All ranks fail if one does.
  File(Communicator& parent, std::string_view name, int mode, const Info& hints);
  // The file is closed even if this throws.
  void close();
  void set_size(Offset size);
  void preallocate(Offset size);
  void sync();
  void set_info(const Info& hints);
  void set_atomicity(bool atomic);
  // Nothing stands for MPI_DISPLACEMENT_CURRENT.
  void set_view(std::optional<Offset> displacement, const Datatype& etype, const Datatype& filetype,
                std::string_view representation, const Info& hints);
  void seek_shared(Offset offset, Whence whence);

  // The rest involves no other rank. Offsets count etypes.
  void seek(Offset offset, Whence whence);
  Offset position() const;
  Offset shared_position() const;
  Offset byte_offset(Offset offset) const;
  // Moves the individual or the shared pointer, and returns where it was.
  Offset advance(Pointer pointer, Offset etypes);

  int mode() const { return mode_; }
  Ref<Info> info() const;
  std::shared_ptr<const Settings> settings() const;
  Communicator& comm() const { return *comm_; }
  bool is_on_one_node() const { return nodes_.count == 1; }
  // As many of the ranks as are wanted as aggregators, spread over the nodes.
  std::span<const int> aggregators(std::size_t count) const {
    return std::span(nodes_.ranks_in_turn).first(count);
  }

  // Throw if the access mode rules the call out.
  void check_allows(Direction direction) const;
  void check_seekable() const;

  Ref<Errhandler> errhandler = Errhandler::returns();

  Descriptor descriptor;
  MappedRegion mapped_region;
  // Held along with a lock on the file, which does not tell a process's threads apart.
  std::mutex lock_holder;
  Split split;

 private:
  struct Nodes {
    explicit Nodes(const Group& group);

    int count = 0;
    // The first rank of each node, then the second of each, and so on.
    std::vector<int> ranks_in_turn;
  };

  void open_everywhere(const std::string& path, const Info& given);
  void open_existing(const std::string& path, int access);
  void adopt(Settings settings, Attempt& attempt);
  void change_size(Offset size, void (Descriptor::*change)(Offset) const);
  Offset destination(Offset current, Offset offset, Whence whence) const;
  Offset reset_shared_pointer();

  Ref<Communicator> comm_;
  std::string name_;
  int mode_;
  Ref<Info> assertions_ = make_ref<Info>();
  Nodes nodes_;
  bool mappable_everywhere_ = false;
  // What rank 0 deletes on closing.
  std::string full_path_;

  mutable OptionalMutex settings_mutex_;
  std::shared_ptr<const Settings> settings_;
  std::atomic<Offset> pointer_ = 0;
  std::unique_ptr<SharedPointer> shared_pointer_;
};

}  // namespace skua::io
