#include "cases.hpp"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <set>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

struct Variant {
  Form form;
  const char* suffix;
};

constexpr Variant variants[] = {
    {Form::blocking, ""}, {Form::nonblocking, "-nonblocking"}, {Form::persistent, "-persistent"}};

struct Family {
  const char* name;
  const Cases& cases;
  std::size_t forms = 1;
};

// The job's cases come first, so that its memory is measured before other cases add to it.
const Family families[] = {
    {"job", job_cases},
    {"machine", floor_cases},
    {"point-to-point", point_to_point_cases},
    {"datatypes", datatype_cases},
    {"collectives", collective_cases, std::size(variants)},
    {"communicators", communicator_cases},
    {"neighbourhood", neighbourhood_cases, std::size(variants)},
    {"partitioned", partitioned_cases},
    {"threads", thread_cases},
    {"one-sided", one_sided_cases},
    {"files", file_cases},
};

bool is_headline(std::string_view name) {
  constexpr std::string_view names[] = {"pingpong", "stream", "barrier", "bcast", "allreduce"};
  return std::ranges::count(names, name) > 0;
}

// Every case in each of its forms, with no size yet.
std::vector<Measurement> catalogue() {
  std::vector<Measurement> all;
  for (const Family& family : families) {
    for (const Case& each : family.cases) {
      for (const auto& [form, suffix] : std::span(variants).first(family.forms)) {
        all.push_back({each.sized == Sized::factor ? "scaling" : family.name, std::string(each.name) + suffix,
                       &each, form});
      }
    }
  }
  return all;
}

bool is_chosen(const Measurement& candidate, const Choice& choice) {
  return choice.name == "all" || choice.name == candidate.family || choice.name == candidate.name ||
         (choice.name == "headline" && is_headline(candidate.name));
}

std::set<std::size_t> sizes_of(const Measurement& candidate, const Options& options) {
  const Sized sized = candidate.what->sized;
  const std::vector<std::size_t>& usual = sized == Sized::factor ? options.factors : options.sizes;
  std::set<std::size_t> sizes;
  for (const Choice& choice : options.cases) {
    if (!is_chosen(candidate, choice)) continue;
    if (sized == Sized::no) return {0};
    for (const std::size_t size : choice.size ? std::vector{*choice.size} : usual) {
      sizes.insert(sized == Sized::factor ? checked_factor(size) : round_up(size, unit_of(sized)));
    }
  }
  return sizes;
}

}  // namespace

std::vector<Measurement> plan_measurements(const Options& options) {
  const std::vector<Measurement> all = catalogue();
  for (const Choice& choice : options.cases) {
    if (std::ranges::none_of(all, [&](const Measurement& each) { return is_chosen(each, choice); })) {
      throw std::invalid_argument("unknown case '" + choice.name + "'; --list lists the cases");
    }
  }
  std::vector<Measurement> plan;
  for (const Measurement& each : all) {
    for (const std::size_t size : sizes_of(each, options)) plan.emplace_back(each).size = size;
  }
  return plan;
}

bool all_need_threads(const std::vector<Measurement>& plan) {
  return std::ranges::all_of(plan, [](const Measurement& each) { return each.family == "threads"; });
}

void print_cases() {
  for (const Family& family : families) {
    std::printf("%s%s\n", family.name,
                family.forms > 1 ? ", each also with -nonblocking and -persistent" : "");
    for (const Case& each : family.cases) {
      const char mark = each.sized == Sized::factor ? 'x' : ' ';
      std::printf("  %c %-22s %s\n", is_headline(each.name) ? '*' : mark, each.name, each.description);
    }
  }
  std::printf(
      "* is in the headline set\nx is in the family \"scaling\" instead: --factors multiply its number\n");
}

}  // namespace bench
