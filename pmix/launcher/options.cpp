#include "pmix/launcher/options.hpp"

#include <array>
#include <climits>
#include <filesystem>
#include <utility>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/foreign_options.hpp"

namespace skua::launcher {
namespace {

using Use = OptionUse;

// Before the first program, such an option holds for all programs. Before a later one, for that one alone.
AppRequest& scope(Use& use) { return use.job.apps.empty() ? use.job.defaults : use.app; }

void set_variable(Environment& environment, const std::vector<std::string>& values) {
  const std::string name = values[0].substr(0, values[0].find('='));
  if (name.empty()) fail(ErrorClass::arg, "'", values[0], "' does not name a variable");
  if (name.size() < values[0].size()) {
    environment[name] = values[0].substr(name.size() + 1);
  } else if (values.size() > 1) {
    environment[name] = values[1];
  }
}

void set_parameter(Use& use) { apply_mca(use.job, use.values[0], use.values[1]); }

void set_global_variable(Use& use) {
  Environment given;
  set_variable(given, use.values);
  override_with(use.job.defaults.environment, given);
  for (const auto& [name, value] : given) apply_foreign_variable(use.job, name, value);
}

void set_ranks_per_socket(Use& use) {
  read_map_by(use.job.placement, concat("ppr:", use.values[0], ":socket"));
}

void set_universe_size(Use& use) { use.job.universe_size = parse_count("the universe size", use.values[0]); }

void set_input_rank(Use& use) {
  const std::string& value = use.values[0];
  use.job.input_rank =
      value == "none" ? -1 : static_cast<int>(parse_integer("the rank", value, 0, most_ranks - 1));
}

void set_output_style(Use& use) {
  for (const std::string& word : split(lower_case(use.values[0]), ",")) {
    if (word == "tag") {
      use.job.output.tags = OutputTags::open_mpi;
    } else if (word == "merge-stderr-to-stdout" || word == "merge") {
      use.job.output.errors_to_output = true;
    } else {
      fail(ErrorClass::arg, "'", word, "' is not one of tag, merge-stderr-to-stdout");
    }
  }
}

void set_agent(Use& use) {
  const std::string& command = use.values[0];
  const bool is_srun = ('/' + command).ends_with("/srun");
  use.job.parameters["SKUA_LAUNCHER_SRUN"] = is_srun ? command : "none";
  if (!is_srun) use.job.parameters["SKUA_LAUNCHER_AGENT"] = command;
}

void set_launcher(Use& use) {
  if (use.values[0] == "rsh") use.job.parameters.emplace("SKUA_LAUNCHER_AGENT", "rsh");
  if (use.values[0] == "rsh" || use.values[0] == "ssh") use.job.parameters["SKUA_LAUNCHER_SRUN"] = "none";
}

void set_fault_tolerance(Use& use) {
  const std::string value = lower_case(use.values[0]);
  const bool is_on = value == "ulfm" || value == "mpi" || value == "yes";
  if (!is_on && value != "no")
    fail(ErrorClass::arg, "'", use.values[0], "' is not one of ulfm, mpi, yes, no");
  use.job.parameters["SKUA_FAULT_TOLERANCE"] = is_on ? "1" : "0";
}

// The folder is relative to mpirun's own, whatever --wdir says.
void set_profile(Use& use) {
  const bool is_named = !use.values.empty() && !use.values[0].empty();
  use.job.parameters["SKUA_PROFILE"] = std::filesystem::absolute(is_named ? use.values[0] : "skua-profile");
}

void set_timeline(Use& use) {
  use.job.parameters.emplace("SKUA_PROFILE_TIMELINE", "100000");
  if (!use.job.parameters.contains("SKUA_PROFILE") && environment_value("SKUA_PROFILE").value_or("").empty())
    set_profile(use);
}

void report_bindings(Use& use) { use.job.report_bindings = true; }
void ignore(Use& /*use*/) {}

constexpr auto table = std::to_array<Option>({
    {.help = "Ranks and hosts"},
    {"n np c", "N", "Start N ranks of the program. The default is one for each slot or core.",
     [](Use& use) { use.app.rank_count = parse_count("the number of ranks", use.values[0]); }},
    {"N npernode ppn perhost", "N", "Start N ranks on each host.",
     [](Use& use) { use.job.ranks_per_node = parse_count("the number of ranks", use.values[0]); }},
    {"pernode", "", "Start one rank on each host.", [](Use& use) { use.job.ranks_per_node = 1; }},
    {"npersocket", "N", "Start N ranks on each socket.", set_ranks_per_socket},
    {"usize", "N", "Give N as MPI_UNIVERSE_SIZE, and not the number of slots.", set_universe_size},
    {"H host hosts", "LIST", "Hosts, as in a,b:4. The default is Slurm's allocation, or else this machine.",
     [](Use& use) {
       for (const Host& host : parse_host_list(use.values[0])) use.app.hosts.push_back(host);
     }},
    {"hostfile machinefile default-hostfile", "FILE", "Hosts, one to a line, as in 'a slots=4' or 'a:4'.",
     [](Use& use) { scope(use).hosts = read_hostfile(use.values[0]); }},
    {"f", "FILE", "The same, but of several hosts, one without a count has one slot and not all its cores.",
     [](Use& use) { scope(use).hosts = read_hostfile(use.values[0], BareHost::one_slot); }},
    {"launcher-exec bootstrap-exec", "COMMAND",
     "Reach other hosts with this remote shell, and not with ssh or srun.", set_agent},
    {"launcher bootstrap", "NAME", "With ssh or rsh, use that even inside a Slurm allocation.", set_launcher},
    {"app configfile", "FILE", "Read the programs, with their options, from the lines of FILE.",
     [](Use& use) { use.app_file = use.values[0]; }},

    {.help = "Placement (by default, ranks share the allowed CPUs evenly)"},
    {"map-by", "LEVEL",
     "Deal ranks to each core, socket, node, ...; or ppr:N:LEVEL; add :PE=N for N cores each.",
     [](Use& use) { read_map_by(use.job.placement, use.values[0]); }},
    {"bind-to", "LEVEL", "Bind each rank to a hwthread, core, l3cache, numa or socket; or none; or user:0,2.",
     [](Use& use) { read_bind_to(use.job.placement, use.values[0]); }},
    {"bynode rr", "", "Deal ranks to the hosts in turn, as --map-by node does.",
     [](Use& use) { use.job.placement.round_hosts = true; }},
    {"cpus-per-proc cpus-per-rank", "N", "Give each rank N cores.",
     [](Use& use) { use.job.placement.cpus_per_rank = parse_count("the number of cores", use.values[0]); }},
    {"cpu-set cpu-list", "LIST", "Use only these cores, as in 0-3,8.",
     [](Use& use) { use.job.placement.allowed_slots = use.values[0]; }},
    {"use-hwthread-cpus", "", "Count hardware threads where cores would be counted.",
     [](Use& use) { use.job.placement.hwthreads_as_cpus = true; }},
    {"rankfile rf", "FILE", "Place each rank by a line such as 'rank 0=localhost slot=0-1'.",
     [](Use& use) { use.job.rankfile = use.values[0]; }},
    {"gpu-bind", "", "Make each rank's nearest GPU its device 0. The others stay visible.",
     [](Use& use) { use.job.gpu_binding = GpuBinding::first; }},
    {"gpu-isolate", "", "The same, but hide the others, for programs that pick a device by their rank.",
     [](Use& use) { use.job.gpu_binding = GpuBinding::alone; }},
    {"report-bindings display-map display-devel-map display-allocation", "", "Show each rank's CPUs.",
     report_bindings},
    {"display", "WHAT", "The same, whatever WHAT is.", report_bindings},

    {.help = "Environment (ranks inherit all of mpirun's)"},
    {"x", "NAME[=VALUE]", "Set a variable.",
     [](Use& use) { set_variable(scope(use).environment, use.values); }},
    {"genv", "NAME VALUE", "Set a variable for all programs.", set_global_variable},
    {"env", "NAME VALUE", "Set a variable for this program.",
     [](Use& use) { set_variable(use.app.environment, use.values); }},
    {"mca gmca omca prtemca", "NAME VALUE",
     "Set a parameter of `skua-info --params`. Open MPI's are mapped or ignored.", set_parameter},
    {"memory-alloc-kinds mpi-memory-alloc-kinds", "LIST", "Ask for kinds of memory, such as cuda:device.",
     [](Use& use) { scope(use).environment["SKUA_MEMORY_ALLOC_KINDS"] = use.values[0]; }},
    {"wdir wd gwdir", "FOLDER", "Start the ranks in FOLDER.",
     [](Use& use) { scope(use).folder = use.values[0]; }},
    {"path", "FOLDERS", "Look for the program here before PATH.",
     [](Use& use) { scope(use).search_path = use.values[0]; }},
    {"no-redirect", "", "Let a program built with another MPI load that MPI's library, and not Skua's.",
     [](Use& use) { use.job.redirect = false; }},

    {.help = "Input, output and time"},
    {"tag-output", "", "Start each line with [1,RANK]<stdout>: or [1,RANK]<stderr>:.",
     [](Use& use) { use.job.output.tags = OutputTags::open_mpi; }},
    {"l prepend-rank", "", "Start each line with [RANK].",
     [](Use& use) { use.job.output.tags = OutputTags::hydra; }},
    {"merge-stderr-to-stdout", "", "Send the ranks' standard error to standard output.",
     [](Use& use) { use.job.output.errors_to_output = true; }},
    {"output", "LIST", "Any of tag and merge-stderr-to-stdout.", set_output_style},
    {"stdin", "RANK", "Give standard input to this rank, or to none. The default is 0.", set_input_rank},
    {"check", "", "Look for errors in the program's use of MPI, and end the job at the first.",
     [](Use& use) { use.job.parameters["SKUA_CHECK"] = "true"; }},
    {"profile", "[DIR]", "Sum up the time in MPI at the end, and write a report in DIR or in skua-profile.",
     set_profile},
    {"timeline", "", "Profile, and also write each rank's first 100000 calls as a timeline for Perfetto.",
     set_timeline},
    {"timeout", "SECONDS", "End the job after this time, with status 110.",
     [](Use& use) {
       use.job.timeout_seconds = static_cast<int>(parse_integer("the time", use.values[0], 0, INT_MAX));
     }},

    {.help = "Other"},
    {"with-ft", "ulfm", "Go on when ranks die, and let the others recover with MPIX_Comm_shrink.",
     set_fault_tolerance},
    {"disable-auto-cleanup", "", "The same.",
     [](Use& use) { use.job.parameters["SKUA_FAULT_TOLERANCE"] = "1"; }},
    {"h help", "", "Show this text.", [](Use& use) { use.job.action = JobRequest::Action::help; }},
    {"V version info", "", "Show the version.",
     [](Use& use) { use.job.action = JobRequest::Action::version; }},

    {.help = "Accepted for other MPIs' job scripts, with no effect"},
    {"oversubscribe nooversubscribe allow-run-as-root", "", "", ignore},
    {"genvall envall genvnone envnone", "", "", ignore},
    {"q quiet v verbose", "", "", ignore},
    {"byslot noprefix enable-x disable-x", "", "", ignore},
    {"print-all-exitcodes report-state-on-timeout get-stack-traces", "", "", ignore},
    {"genvlist envlist rank-by prefix", "VALUE", "", ignore},
    {"rmk iface", "VALUE", "", ignore},
    {"pmixmca gpmixmca", "NAME VALUE", "", ignore},
});

std::string synopsis(const Option& option) {
  std::string text;
  for (const std::string& name : split(option.names, " ")) {
    text += concat(text.empty() ? "  " : ", ", name.size() <= 2 ? "-" : "--", name);
  }
  return option.values.empty() ? text : concat(text, ' ', option.values);
}

}  // namespace

std::span<const Option> options() { return table; }

std::string help_text(std::string_view command_name) {
  constexpr std::size_t help_column = 26;
  std::string text = concat("Usage: ", command_name,
                            " [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM [ARGUMENT]...]...\n",
                            "Runs an MPI job, as in `", command_name,
                            " -n 4 ./solver input.dat`. Programs parted by ':' share one\n",
                            "MPI_COMM_WORLD. Every option works with one dash or two.\n",
                            // likwid-mpirun looks for this name to choose its options.
                            "The options are those of Open MPI (OpenRTE) and of Hydra.\n");
  for (const Option& option : options()) {
    if (option.apply == nullptr) {
      text += concat('\n', option.help, ":\n");
      continue;
    }
    std::string line = synopsis(option);
    if (!option.help.empty()) {
      if (line.size() + 2 > help_column) text += std::exchange(line, "") + '\n';
      line.resize(help_column, ' ');
    }
    text += concat(line, option.help, '\n');
  }
  return text + "\nThe exit status is 0, or that of the first rank to fail (128 + N for signal N).\n";
}

}  // namespace skua::launcher
