#pragma once

#include <pmix.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/base/hash.hpp"

// What the client and the launcher share in their use of the PMIx library.
namespace skua::pmix {

// PMIx believes the user id that a client claims, but admits only clients that know a job's namespace. So
// mpirun's namespaces end in this mark and a secret, which must never be shown.
inline constexpr std::string_view secret_mark = "#skua-secret-";

// A job's name, as its ranks have it.
inline std::string_view public_name(std::string_view job_namespace) {
  return job_namespace.substr(0, job_namespace.find(secret_mark));
}

// As a transport::Card has it.
inline std::uint64_t job_number(std::string_view job_namespace) { return mix(0, public_name(job_namespace)); }

// In a spawn, names the published entry that mpirun is to replace with the cause if the job fails to start.
inline constexpr const char* spawn_report_key = "skua.spawn.report";

// mpirun describes only a host's own ranks to PMIx. This key of the job holds a HostMap of them all.
inline constexpr const char* host_map_key = "skua.hosts";

// Has mpirun serve the process that has started it. It writes that process's PMIx variables to its own
// standard input, one to a line, and then an empty line.
inline constexpr std::string_view singleton_option = "--serve-singleton";

inline void check(pmix_status_t status, std::string_view action) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
  fail(ErrorClass::other, action, ": PMIx reports ", PMIx_Error_string(status));
}

// A value that points into `bytes`. It is a string if it can be, for other PMIx programs to read.
inline pmix_value_t value_for(std::string& bytes) {
  if (bytes.find('\0') == std::string::npos) return {.type = PMIX_STRING, .data = {.string = bytes.data()}};
  return {.type = PMIX_BYTE_OBJECT, .data = {.bo = {bytes.data(), bytes.size()}}};
}

// Nothing for any other kind of value.
inline std::optional<std::string> bytes_in(const pmix_value_t& value) {
  if (value.type == PMIX_BYTE_OBJECT) return std::string(value.data.bo.bytes, value.data.bo.size);
  if (value.type == PMIX_STRING) return value.data.string != nullptr ? value.data.string : "";
  return std::nullopt;
}

// Keys and values, as PMIx takes them.
class InfoList {
 public:
  InfoList() = default;
  InfoList(const InfoList&) = delete;
  InfoList& operator=(const InfoList&) = delete;
  ~InfoList() {
    for (pmix_info_t& info : infos_) PMIx_Value_destruct(&info.value);
  }

  void add(const char* key, const void* value, pmix_data_type_t type) {
    check(PMIx_Info_load(&infos_.emplace_back(), key, value, type), key);
  }
  void add(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add(const char* key, std::uint32_t number) { add(key, &number, PMIX_UINT32); }
  void add(const char* key, InfoList& nested) {
    const pmix_data_array_t array{PMIX_INFO, nested.size(), nested.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return infos_.data(); }
  std::size_t size() const { return infos_.size(); }

 private:
  std::vector<pmix_info_t> infos_;
};

inline pmix_proc_t process_name(const std::string& job_namespace, pmix_rank_t rank) {
  pmix_proc_t process{};
  job_namespace.copy(process.nspace, PMIX_MAX_NSLEN);
  process.rank = rank;
  return process;
}

}  // namespace skua::pmix
