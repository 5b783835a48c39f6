#include "mpi/bindings/c/environment.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <climits>
#include <cstdio>
#include <cstring>

#include "accelerator/locate.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "mpi/bindings/c/dynamic.hpp"
#include "transport/faults.hpp"

namespace skua::bindings {
namespace {

// glibc passes a library's initializers the arguments of main, so MPI_Init need not be given them.
std::span<char*> process_arguments;
[[gnu::constructor]] void note_arguments(int argc, char** argv) {
  process_arguments = {argv, static_cast<std::size_t>(argc)};
}

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

const char* thread_level_name(ThreadLevel level) {
  switch (level) {
    case ThreadLevel::single: return "MPI_THREAD_SINGLE";
    case ThreadLevel::funneled: return "MPI_THREAD_FUNNELED";
    case ThreadLevel::serialized: return "MPI_THREAD_SERIALIZED";
    default: return "MPI_THREAD_MULTIPLE";
  }
}

void check_first_time(std::atomic<bool>& called) {
  if (called.exchange(true)) fail(ErrorClass::abi, "Fortran's properties can be set only once");
}

}  // namespace

void initialize_world(ThreadLevel level) {
  comm::initialize(level);
  Info& environment = Info::environment();
  environment.merge(*environment_info(0, nullptr));
  environment.set("maxprocs", concat(runtime::job().size));
  environment.set("thread_level", thread_level_name(comm::thread_level()));
  meet_parents();
}

void finalize_world() {
  comm::finalize();
  if (!runtime::is_active()) dynamic::close_all_ports();
}

void abort_on_request(int code, bool is_alone) {
  if (is_alone && faults::are_tolerated) {
    std::fflush(stdout);
    _exit(exit_status_for(code));
  }
  const std::string rank = runtime::has_started() ? concat("rank ", runtime::self(), ": ") : "";
  pmix::abort_job(code, concat(rank, "the program called MPI_Abort with error code ", code));
}

Ref<Info> environment_info(int argc, char** argv) {
  Ref<Info> info = make_ref<Info>();
  const auto set = [&](const char* key, std::string_view value) {
    info->set(key, value.substr(0, MPI_MAX_INFO_VAL - 1));
  };
  std::string arguments;
  // An option parser may have shortened the list.
  for (const char* word : argc > 0 && argv != nullptr ? std::span(argv, argc) : process_arguments) {
    if (word == nullptr) break;
    if (info->size() == 0) {
      set("command", word);
    } else {
      arguments += concat(arguments.empty() ? "" : " ", word);
    }
  }
  if (!arguments.empty()) set("argv", arguments);
  set("mpi_initial_errhandler", "mpi_errors_are_fatal");
  if (const auto kinds = environment_value("SKUA_MEMORY_ALLOC_KINDS")) set("mpi_memory_alloc_kinds", *kinds);
  set("host", host_name());
  set("arch", system_names().machine);
  if (char folder[PATH_MAX]; getcwd(folder, sizeof folder) != nullptr) set("wdir", folder);
  return info;
}

std::string library_version() {
  return concat(abi::library_version_before, skua_version(), abi::library_version_after);
}

std::string host_name() { return system_names().nodename; }

std::size_t requested_alignment(const Info& hints) {
  const std::optional<std::string> text = hints.get("mpi_minimum_memory_alignment");
  if (!text) return alignof(std::max_align_t);
  const auto alignment =
      static_cast<std::size_t>(std::max<std::int64_t>(parse_integer(*text).value_or(0), 0));
  if (!std::has_single_bit(alignment)) {
    fail(ErrorClass::info_value, "mpi_minimum_memory_alignment is \"", *text,
         "\", but must be a power of two");
  }
  return std::max(alignment, alignof(std::max_align_t));
}

// These queries have no way to return an error. A bad parameter is reported by MPI_Init.
int supports_gpu(const char* vendor) noexcept {
  try {
    return kind::Logical::write(accelerator::is_supported(vendor));
  } catch (const Error&) {
    return 0;
  }
}

Ref<Info> abi_info() {
  Ref<Info> info = make_ref<Info>();
  info->set("mpi_aint_size", concat(sizeof(MPI_Aint)));
  info->set("mpi_count_size", concat(sizeof(MPI_Count)));
  info->set("mpi_offset_size", concat(sizeof(MPI_Offset)));
  return info;
}

Ref<Info> fortran_info() {
  Ref<Info> info = make_ref<Info>();
  for (const char* type : {"logical", "integer", "real"}) info->set(concat("mpi_", type, "_size"), "4");
  info->set("mpi_double_precision_size", "8");
  for (const char* type : {"logical1", "logical2", "logical4", "logical8", "logical16", "integer1",
                           "integer2", "integer4", "integer8", "integer16", "real2", "real4", "real8",
                           "real16", "complex4", "complex8", "complex16", "complex32", "double_complex"}) {
    info->set(concat("mpi_", type, "_supported"), "true");
  }
#ifdef OPEN_MPI
  // Its header has no handles for these.
  for (const char* type : {"logical16", "integer16", "real2", "complex4"}) {
    info->set(concat("mpi_", type, "_supported"), "false");
  }
#endif
  return info;
}

void confirm_fortran_info(const Info& given) {
  for (const auto& [key, value] : fortran_info()->entries()) {
    if (key.ends_with("_size") && given.get(key).value_or(value) != value) {
      fail(ErrorClass::abi, key, " is ", *given.get(key), ", but this library's is fixed at ", value);
    }
  }
  static std::atomic<bool> called = false;
  check_first_time(called);
}

void get_fortran_booleans(int size, void* true_value, void* false_value) {
  if (size < 1 || size > 16 || !std::has_single_bit(static_cast<unsigned>(size))) {
    fail(ErrorClass::arg, "logical_size is ", size, ", but must be 1, 2, 4, 8 or 16");
  }
  std::memset(false_value, 0, size);
  std::memset(true_value, 0, size);
  static_cast<char*>(true_value)[std::endian::native == std::endian::little ? 0 : size - 1] = 1;
}

void confirm_fortran_booleans(int size, const void* true_value, const void* false_value) {
  char own_true[16];
  char own_false[16];
  get_fortran_booleans(size, own_true, own_false);
  if (std::memcmp(true_value, own_true, size) != 0 || std::memcmp(false_value, own_false, size) != 0) {
    fail(ErrorClass::abi, "this library's .TRUE. is fixed at 1 and its .FALSE. at 0");
  }
  static std::atomic<bool> called = false;
  check_first_time(called);
}

}  // namespace skua::bindings
