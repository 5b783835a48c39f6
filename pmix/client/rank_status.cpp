#include "pmix/client/rank_status.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <climits>
#include <cstring>

#include "mpi/base/parsing.hpp"
#include "mpi/base/text.hpp"

namespace skua::pmix {
namespace {

// Whole pages on any machine.
constexpr std::size_t stride = 64 * KiB;
static_assert(sizeof(RankStatus) <= stride && std::atomic<Question>::is_always_lock_free);

std::byte* map(const Descriptor& file, std::size_t offset, std::size_t bytes) {
  void* data =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset));
  return data != MAP_FAILED ? static_cast<std::byte*>(data) : nullptr;
}

}  // namespace

RankStatus* RankStatus::open_own(const std::string& job) {
  const std::vector<std::string> parts = split(environment_value(rank_status_variable).value_or(""), ":");
  if (parts.size() != 2) return nullptr;
  // The variable may be inherited from another job, and in another PID namespace the path is a stranger's.
  std::array<char, PATH_MAX> target{};
  if (readlink(parts[0].c_str(), target.data(), target.size() - 1) < 0 ||
      !std::string_view(target.data()).starts_with(concat("/memfd:", job, ' ')))
    return nullptr;
  const Descriptor file(open(parts[0].c_str(), O_RDWR | O_CLOEXEC));
  return reinterpret_cast<RankStatus*>(map(file, parse_integer(parts[1]).value_or(0) * stride, stride));
}

void RankStatus::testify(const Testimony& testimony) {
  version_.fetch_or(1);
  testimony_ = testimony;
  ++version_;
}

std::optional<Testimony> RankStatus::testimony() const {
  const std::uint32_t before = version_;
  Testimony copy = testimony_;
  copy.description.back() = '\0';
  // Unlike a load, this cannot be moved ahead of the copy.
  const std::uint32_t after = const_cast<std::atomic<std::uint32_t>&>(version_).fetch_add(0);
  return before % 2 == 0 && after == before ? std::optional(copy) : std::nullopt;
}

std::string_view RankStatus::crash_report() const {
  return {crash.data(), strnlen(crash.data(), crash.size())};
}

StatusFile::StatusFile(const std::string& job, std::size_t ranks)
    : file_(memfd_create(job.c_str(), MFD_CLOEXEC)), bytes_(ranks * stride) {
  // Past this limit, ftruncate raises a signal.
  rlimit size_limit{};
  getrlimit(RLIMIT_FSIZE, &size_limit);
  if (bytes_ <= size_limit.rlim_cur && ftruncate(file_.get(), static_cast<off_t>(bytes_)) == 0)
    data_ = map(file_, 0, bytes_);
}

StatusFile::~StatusFile() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

RankStatus* StatusFile::at(std::size_t local_rank) const {
  return data_ != nullptr ? reinterpret_cast<RankStatus*>(data_ + local_rank * stride) : nullptr;
}

std::string StatusFile::address_of(std::size_t local_rank) const {
  return data_ != nullptr ? concat("/proc/", getpid(), "/fd/", file_.get(), ':', local_rank) : "";
}

}  // namespace skua::pmix
