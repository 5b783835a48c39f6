#pragma once

#include <optional>
#include <string>
#include <vector>

// What a launcher does on request. Calls block. A singleton gets an mpirun of its own when it needs one.
namespace skua::pmix {

// Of one job.
inline constexpr int most_ranks = 1 << 20;

// The names that all jobs of one launcher share. False if the key is taken.
bool publish(const std::string& key, std::string value);
std::optional<std::string> look_up(const std::string& key);
void unpublish(const std::string& key);

struct Program {
  std::vector<std::string> command;
  int rank_count = 0;
  std::string folder;
  // Entries of the form "NAME=value".
  std::vector<std::string> environment;
  // Empty for anywhere.
  std::string hosts;
  std::string hostfile;
};

// A job that has been started, but that its parent has yet to hear from.
class StartingJob {
 public:
  // Throws as check() does.
  explicit StartingJob(const std::vector<Program>& programs);
  // From now on, a failure of the job is for the launcher to report.
  ~StartingJob();
  StartingJob(const StartingJob&) = delete;
  StartingJob& operator=(const StartingJob&) = delete;

  // Throws MPI_ERR_SPAWN, with the cause, if the job has failed or ended.
  void check() const;

 private:
  std::string report_key_;
};

}  // namespace skua::pmix
