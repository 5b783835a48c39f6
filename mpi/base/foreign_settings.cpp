#include "mpi/base/foreign_settings.hpp"

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"

namespace skua {
namespace {

using Assign = void(AnyParameter& parameter, const std::string& value, const std::string& variable);

void copy(AnyParameter& parameter, const std::string& value, const std::string& variable) {
  parameter.assign(value, variable);
}

// A program may depend on a higher limit. A lower one is tuning for the other MPI, and would only slow Skua.
void only_raise(AnyParameter& parameter, const std::string& value, const std::string& variable) {
  const std::int64_t before = parameter.number();
  parameter.assign(value, variable);
  if (parameter.number() < before) parameter.assign(parameter.default_text(), "default");
}

// Open MPI's value is a list, as in "ssh : rsh".
void copy_first(AnyParameter& parameter, const std::string& value, const std::string& variable) {
  const std::vector<std::string> choices = split(value, ":");
  if (!choices.empty()) parameter.assign(choices.front(), variable);
}

void choose_ucc(AnyParameter& parameter, const std::string& value, const std::string& variable) {
  if (parse_boolean(value).value_or(false) && !installed_files("lib/skua/components/coll_ucc.so").empty()) {
    parameter.assign("ucc", variable);
  }
}

struct Equivalent {
  std::string_view parameter;
  Assign* assign;
  std::string_view names;
};

// No choice of transport is here: Skua's own is never slower, and cannot name something that is missing.
constexpr Equivalent equivalents[] = {
    {"eager_limit", only_raise,
     "btl_sm_eager_limit btl_vader_eager_limit btl_tcp_eager_limit btl_openib_eager_limit "
     "MPIR_CVAR_CH3_EAGER_MAX_MSG_SIZE MPIR_CVAR_NEMESIS_SHM_EAGER_MAX_SZ MPIR_CVAR_CH4_OFI_EAGER_THRESHOLD "
     "I_MPI_SHM_EAGER_THRESHOLD I_MPI_EAGER_THRESHOLD MV2_SMP_EAGERSIZE MV2_IBA_EAGER_THRESHOLD"},
    {"lanes", only_raise, "MPIR_CVAR_CH4_NUM_VCIS MVP_CH4_NUM_VCIS"},
    {"connect_timeout", copy, "MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT MPIR_CVAR_CH3_COMM_CONNECT_TIMEOUT"},
    {"coll", choose_ucc, "coll_ucc_enable MPIR_CVAR_CH4_UCC_ENABLE"},
    {"launcher_agent", copy_first, "plm_ssh_agent plm_rsh_agent orte_rsh_agent"},
};

}  // namespace

std::vector<std::string> foreign_variables(std::string_view names) {
  std::vector<std::string> variables;
  for (const std::string& name : split(names, " ")) {
    if (name != lower_case(name)) {
      variables.push_back(name);
    } else {
      variables.insert(variables.end(), {"OMPI_MCA_" + name, "PRTE_MCA_" + name});
    }
  }
  return variables;
}

void assign_from_other_mpis(const ParameterRegistry& registry) {
  for (const auto& [name, assign, names] : equivalents) {
    AnyParameter* parameter = find_parameter(registry, name);
    for (const std::string& variable : foreign_variables(names)) {
      const std::optional value = environment_value(variable);
      if (!value || parameter == nullptr || parameter->source() != "default") continue;
      try {
        assign(*parameter, *value, variable);
      } catch (const Error&) {
        continue;
      }
    }
  }
}

}  // namespace skua
