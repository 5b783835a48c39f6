#include "pmix/launcher/head/printer.hpp"

#include <cerrno>

#include "mpi/base/text.hpp"
#include "pmix/launcher/system/output.hpp"

namespace skua::launcher {
namespace {

std::string tag_for(OutputTags tags, const OutputSource& source) {
  if (tags == OutputTags::hydra) return concat('[', source.rank, "] ");
  return concat('[', source.job, ',', source.rank,
                source.standard_file == STDOUT_FILENO ? "]<stdout>:" : "]<stderr>:");
}

}  // namespace

void Printer::print(const Output& output) {
  Destination& destination =
      output.source.standard_file == STDOUT_FILENO || style_.errors_to_output ? output_ : errors_;
  if (destination.failed) return;
  destination.failed = style_.tags == OutputTags::none
                           ? !write_all(destination.descriptor, output.text)
                           : !write_all(destination.descriptor, tagged(output, destination));
  if (destination.failed) on_error_(errno);
  destination.unfinished = output.text.ends_with('\n') ? std::nullopt : std::optional(output.source);
}

std::string Printer::tagged(const Output& output, const Destination& destination) const {
  const std::string tag = tag_for(style_.tags, output.source);
  bool at_line_start = destination.unfinished != output.source;
  std::string lines = at_line_start && destination.unfinished ? "\n" : "";
  for (const char character : output.text) {
    if (at_line_start) lines += tag;
    lines += character;
    at_line_start = character == '\n';
  }
  return lines;
}

}  // namespace skua::launcher
