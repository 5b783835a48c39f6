// Brings the ranks' results to rank 0 in messages, so that only its host needs the folder.

#include "mpi/profile/profile.hpp"

#include <fcntl.h>

#include <cstdio>
#include <cstring>
#include <filesystem>

#include "mpi/base/hash.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/coll/blocks.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/profile/recorder.hpp"
#include "mpi/profile/report.hpp"

namespace skua::profile {
namespace {

Recorder* recorder = nullptr;
// Absolute, since the program may change its own.
std::string& folder = *new std::string;

// Empty for no profile. Somebody who sets the parameter to 0 or 1 does not mean a folder of that name.
std::string wanted_folder() {
  const std::optional<bool> is_wanted = parse_boolean(*parameters().profile);
  if (!is_wanted) return *parameters().profile;
  return *is_wanted ? "skua-profile" : "";
}

// A file that did not exist before.
class NewFile {
 public:
  explicit NewFile(std::string path)
      : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (file_.get() < 0) error_ = errno;
  }

  bool existed() const { return error_ == EEXIST; }

  void write(std::string_view text) {
    while (error_ == 0 && !text.empty()) {
      const ssize_t written = ::write(file_.get(), text.data(), text.size());
      if (written >= 0) text.remove_prefix(written);
      if (written < 0 && errno != EINTR) error_ = errno;
    }
  }

  void tell(const char* title) const {
    const std::string place = concat(path_, " on ", pmix::host_of(0));
    if (error_ == 0) {
      std::fprintf(stderr, "%s: %s\n", title, place.c_str());
    } else {
      std::fprintf(stderr, "Skua MPI: cannot write %s: %s\n", place.c_str(), std::strerror(error_));
    }
  }

 private:
  std::string path_;
  Descriptor file_;
  int error_ = 0;
};

// Takes the first number that no earlier job, nor one that ends just now, has taken.
NewFile create_page(const std::string& program, std::string& stem) {
  for (int number = 1;; ++number) {
    stem = concat(folder, '/', program.substr(0, 200), '-', number);
    if (access((stem + ".json").c_str(), F_OK) == 0) continue;
    if (NewFile file(stem + ".html"); !file.existed()) return file;
  }
}

// These two fail only where a job outlives some of its ranks.

bool send(std::string_view text, int rank, Communicator& comm) try {
  p2p::send(Buffer::of_bytes(text.data(), text.size()), rank, 0, comm);
  return true;
} catch (const Error&) {
  return false;
}

std::optional<std::string> receive(int rank, Communicator& comm) try {
  Status status = p2p::probe(rank, 0, comm);
  std::string text(status.bytes, '\0');
  p2p::receive(Buffer::of_bytes(text.data(), text.size()), rank, 0, comm, status);
  return text;
} catch (const Error&) {
  return {};
}

// Up a binomial tree.
void gather(Results& results, Communicator& comm) {
  const int rank = comm.rank();
  for (int step = 1; step < comm.size(); step *= 2) {
    if ((rank & step) != 0) return static_cast<void>(send(results.encode(), rank - step, comm));
    if (rank + step >= comm.size()) continue;
    if (const auto more = receive(rank + step, comm)) results.merge(*more);
  }
}

// Rank 0 calls on one rank at a time, and so holds only one timeline.
void write_timeline(const Report& report, const std::string& path, Communicator& comm) {
  NewFile file(path);
  file.write(trace_start(report));
  file.write(trace_events(report, 0, recorder->take_timeline()));
  const std::vector<RankFigures>& ranks = report.results.ranks;
  std::size_t index = 1;
  for (int rank = 1; rank < comm.size(); ++rank) {
    const auto encoded = send({}, rank, comm) ? receive(rank, comm) : std::nullopt;
    if (index == ranks.size() || ranks[index].rank != rank) continue;
    if (encoded) file.write(trace_events(report, index, Timeline::decode(*encoded)));
    ++index;
  }
  file.write(trace_end);
  file.tell("Timeline");
}

}  // namespace

void check_folder() {
  if (wanted_folder().empty() || pmix::join().rank != 0) return;
  std::error_code error;
  folder = std::filesystem::absolute(wanted_folder(), error);
  if (!error) std::filesystem::create_directories(folder, error);
  if (!error) {
    std::string trial = folder + "/.trial-XXXXXX";
    const Descriptor file(mkostemp(trial.data(), O_CLOEXEC));
    if (file.get() >= 0) return static_cast<void>(unlink(trial.c_str()));
    error.assign(errno, std::generic_category());
  }
  pmix::abort_job(1, concat("cannot write a profile in ", wanted_folder(), ": ", error.message()));
}

void start() {
  if (wanted_folder().empty()) return;
  recorder = new Recorder(*parameters().profile_timeline);
  add_observer(*recorder);
  is_on = true;
}

void finalize(const Communicator& world) {
  Report report{program_invocation_short_name, world.size(), recorder->stop()};
  const auto comm = make_ref<Communicator>(
      Communicator::Plan{world.group(), nullptr, mix(world.context(Traffic::user), "profile")});
  const bool has_timeline = *parameters().profile_timeline != 0;
  gather(report.results, *comm);
  if (comm->rank() != 0) {
    if (has_timeline && receive(0, *comm)) send(recorder->take_timeline().encode(), 0, *comm);
    return;
  }

  report.places = name_places(report.results.sites);
  std::fflush(stdout);
  std::fputs(summary(report).c_str(), stderr);
  std::string stem;
  NewFile file = create_page(report.program, stem);
  file.write(page(report));
  file.tell("Report");
  if (has_timeline) write_timeline(report, stem + ".json", *comm);
}

void leave_without_world() {
  if (runtime::self() == 0)
    std::fputs("Skua MPI: there is no profile yet, because only MPI_Finalize writes one\n", stderr);
}

void contribute(const Buffer& data) { recorder->add({data, nullptr, undefined, true}); }

void distribute(const coll::Blocks& blocks, const Communicator& comm) {
  for (int rank = 0; rank < comm.remote_size(); ++rank) {
    if (blocks[rank].bytes() != 0) recorder->add({blocks[rank], &comm, rank, true});
  }
}

void restart(const Request& request) { recorder->restart(request); }

}  // namespace skua::profile
