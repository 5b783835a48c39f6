#include "options.hpp"

#include <getopt.h>

#include <charconv>
#include <stdexcept>
#include <string_view>

namespace bench {

const char* const usage = R"(Usage: mpirun -n 2 skua-bench [OPTION]...
Times MPI operations, checks the data that they deliver, and prints CSV.

  --cases LIST    cases or families, "headline" (the default) or "all"; NAME:SIZE runs one size
  --sizes LIST    message sizes in bytes, with K, M or G for powers of 1024, up to 1G
                  (default 8,64,512,4K,32K,256K,2M,16M,64M); cases on doubles round up
  --factors LIST  multiples of the usual work, for the family "scaling" (default 1,10)
  --offset BYTES  start each buffer this far into its allocation; cases on doubles round up
  --time SECONDS  how long to time each case at each size (default 0.08)
  --fresh         rewrite a buffer before each send; the times include the rewriting
  --memory KIND   malloc (the default), alloc_mem or cuda
  --with-cuda     start CUDA even for host memory, to show what that costs
  --whole-job     only start, do one allreduce and finish, for timing from outside
  --plan          print the rows without measuring them
  --list          list the cases
  --help          print this text

A time is the median over batches of the slowest rank's time per operation. Beside it are the
floors: the microseconds that a cache line took from core to core just before and just after.
)";

namespace {

constexpr std::size_t largest_size = std::size_t{1} << 30;
constexpr std::size_t largest_factor = 1000;
constexpr double longest_time = 3600;

[[noreturn]] void refuse(std::string_view option, std::string_view value, std::string_view valid) {
  throw std::invalid_argument(std::string(option) + " is '" + std::string(value) + "'; it must be " +
                              std::string(valid));
}

std::vector<std::string> split(std::string_view list) {
  std::vector<std::string> items(1);
  for (const char character : list) {
    if (character == ',') {
      items.emplace_back();
    } else if (character != ' ') {
      items.back() += character;
    }
  }
  return items;
}

std::size_t parse_size(std::string_view text) {
  std::size_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view suffix(rest, text.end());
  std::size_t unit = suffix.empty() ? 1 : 0;
  if (suffix == "K" || suffix == "k") unit = 1 << 10;
  if (suffix == "M" || suffix == "m") unit = 1 << 20;
  if (suffix == "G" || suffix == "g") unit = 1 << 30;
  if (error != std::errc() || unit == 0 || number > largest_size / unit) {
    refuse("a size", text, "a whole number from 0 to 1G, such as 100 or 4K");
  }
  return number * unit;
}

std::vector<std::size_t> parse_sizes(std::string_view list) {
  std::vector<std::size_t> sizes;
  for (const std::string& size : split(list)) sizes.push_back(parse_size(size));
  return sizes;
}

std::vector<Choice> parse_choices(std::string_view list) {
  std::vector<Choice> choices;
  for (const std::string& item : split(list)) {
    const std::size_t colon = item.find(':');
    choices.push_back({item.substr(0, colon), {}});
    if (colon != item.npos) choices.back().size = parse_size(item.substr(colon + 1));
  }
  return choices;
}

double parse_seconds(std::string_view text) {
  double seconds = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error != std::errc() || rest != text.end() || !(seconds >= 0 && seconds <= longest_time)) {
    refuse("--time", text, "a number of seconds from 0 to 3600");
  }
  return seconds;
}

const Memory* parse_memory(std::string_view name) {
  if (name == "malloc") return &malloc_memory;
  if (name == "alloc_mem") return &mpi_memory;
  if (name == "cuda") return &cuda_memory;
  refuse("--memory", name, "malloc, alloc_mem or cuda");
}

}  // namespace

std::size_t checked_factor(std::size_t factor) {
  if (factor < 1 || factor > largest_factor) refuse("a factor", std::to_string(factor), "from 1 to 1000");
  return factor;
}

Options parse_options(int argc, char** argv) {
  static const option known[] = {
      {"cases", required_argument, nullptr, 'c'},
      {"sizes", required_argument, nullptr, 's'},
      {"time", required_argument, nullptr, 't'},
      {"fresh", no_argument, nullptr, 'f'},
      {"memory", required_argument, nullptr, 'm'},
      {"with-cuda", no_argument, nullptr, 'g'},
      {"whole-job", no_argument, nullptr, 'w'},
      {"list", no_argument, nullptr, 'l'},
      {"factors", required_argument, nullptr, 'x'},
      {"offset", required_argument, nullptr, 'o'},
      {"plan", no_argument, nullptr, 'p'},
      {"help", no_argument, nullptr, 'h'},
      {nullptr, 0, nullptr, 0},
  };
  Options options;
  while (optind < argc) {
    const std::string word = argv[optind];
    switch (getopt_long(argc, argv, "+:h", known, nullptr)) {
      case 'c': options.cases = parse_choices(optarg); break;
      case 's': options.sizes = parse_sizes(optarg); break;
      case 'x': options.factors = parse_sizes(optarg); break;
      case 'o': options.offset = parse_size(optarg); break;
      case 'p': options.action = Options::Action::plan; break;
      case 't': options.seconds = parse_seconds(optarg); break;
      case 'f': options.fresh = true; break;
      case 'm': options.memory = parse_memory(optarg); break;
      case 'g': options.with_cuda = true; break;
      case 'w': options.action = Options::Action::whole_job; break;
      case 'l': options.action = Options::Action::list; break;
      case 'h': options.action = Options::Action::help; break;
      case ':': throw std::invalid_argument(word + " needs a value");
      default: throw std::invalid_argument("unknown option '" + word + "'; --help lists the options");
    }
  }
  return options;
}

}  // namespace bench
