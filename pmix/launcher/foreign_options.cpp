#include "pmix/launcher/foreign_options.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/base/foreign_settings.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/spelling.hpp"
#include "pmix/launcher/options.hpp"
#include "pmix/launcher/system/output.hpp"

namespace skua::launcher {
namespace {

// Each gives a value for every use of the option.
using Values = std::vector<std::string>;
Values as_it_is(const std::string& value) { return {value}; }
Values each_entry(const std::string& value) { return split(value, ";"); }
Values if_on(const std::string& value) { return Values(parse_boolean(value) == true ? 1 : 0); }
Values none_if_off(const std::string& value) {
  return parse_boolean(value) == false || value == "disable" ? Values{"none"} : Values{};
}

struct Equivalent {
  std::string_view option;
  Values (*values)(const std::string&);
  std::string_view names;
  // Without its hosts a job would be another job, so a fault there is not passed over.
  bool must_work = false;
};

constexpr Equivalent equivalents[] = {
    {"hostfile", as_it_is, "orte_default_hostfile prte_default_hostfile", true},
    {"f", as_it_is, "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE", true},
    {"ppn", as_it_is, "I_MPI_PERHOST"},
    {"bootstrap", as_it_is, "HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP"},
    {"bootstrap-exec", as_it_is, "HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC"},
    {"map-by", as_it_is, "rmaps_base_mapping_policy rmaps_default_mapping_policy HYDRA_MAPPING"},
    {"bind-to", as_it_is, "hwloc_base_binding_policy hwloc_default_binding_policy HYDRA_BINDING"},
    {"bind-to", none_if_off, "I_MPI_PIN MV2_ENABLE_AFFINITY"},
    {"report-bindings", if_on, "hwloc_base_report_bindings MV2_SHOW_CPU_BINDING"},
    {"x", each_entry, "mca_base_env_list"},
    {"tag-output", if_on, "orte_tag_output"},
    {"timeout", as_it_is, "I_MPI_JOB_TIMEOUT"},
};

void apply(JobRequest& job, const Equivalent& equivalent, const std::string& variable,
           const std::string& text) {
  const auto option = std::ranges::find_if(options(), [&](const Option& candidate) {
    return std::ranges::count(split(candidate.names, " "), equivalent.option) != 0;
  });
  if (text.empty() || option == options().end()) return;
  // A value that fails half way must change nothing.
  JobRequest changed = job;
  try {
    AppRequest no_app;
    std::string no_app_file;
    for (const std::string& value : equivalent.values(text)) {
      OptionUse use{changed, no_app, {value}, no_app_file};
      option->apply(use);
    }
    job = std::move(changed);
  } catch (const Error& error) {
    if (equivalent.must_work) fail(error.error_class(), variable, ": ", error.what());
  }
}

// Two of Open MPI's names are Skua's too. Its values choose among its own components, as "^hcoll" does.
bool is_open_mpi_choice(std::string_view name, const std::string& value) {
  if (name == "coll") return value != "builtin" && value != "ucc";
  return name == "accelerator" && (value == "null" || value.find_first_of("^,") != std::string::npos);
}

}  // namespace

void apply_foreign_variable(JobRequest& job, const std::string& variable, const std::string& value) {
  for (const Equivalent& equivalent : equivalents) {
    if (std::ranges::count(foreign_variables(equivalent.names), variable) != 0) {
      apply(job, equivalent, variable, value);
    }
  }
}

void apply_foreign_variables(JobRequest& job) {
  for (const Equivalent& equivalent : equivalents) {
    for (const std::string& variable : foreign_variables(equivalent.names)) {
      apply(job, equivalent, variable, environment_value(variable).value_or(""));
    }
  }
}

void apply_mca(JobRequest& job, const std::string& name, const std::string& value) {
  const Parameters scratch;
  AnyParameter* parameter = find_parameter(scratch.registry, name);
  if (parameter != nullptr && !is_open_mpi_choice(parameter->name(), value)) {
    parameter->assign(value, "--mca");
    job.parameters[parameter->variable()] = value;
    return;
  }
  if (const AnyParameter* nearest = nearest_parameter(scratch.registry, name); nearest != parameter) {
    report(
        concat("--mca ", name, " is not a parameter and has no effect; did you mean ", nearest->name(), "?"));
  }
  job.parameters["OMPI_MCA_" + name] = value;
  apply_foreign_variable(job, "OMPI_MCA_" + name, value);
}

}  // namespace skua::launcher
