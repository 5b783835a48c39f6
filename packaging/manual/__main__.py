import argparse
from pathlib import Path

from .commands import command_pages, topic_pages
from .completions import write_completions
from .functions import function_pages
from .roff import write_pages
from .settings import parameter_reference, read_options, read_parameters


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate one part of the manual.")
    parser.add_argument("version")
    parser.add_argument("part", choices=["functions", "commands", "reference"])
    parser.add_argument("folder", type=Path, help="share/, or for the reference docs/")
    parser.add_argument("describe", type=Path, nargs="?", help="the program skua_describe")
    given = parser.parse_args()

    if given.part == "functions":
        write_pages(function_pages(), given.folder, given.version)
        return
    options, parameters = read_options(given.describe), read_parameters(given.describe)
    if given.part == "reference":
        (given.folder / "parameter-reference.md").write_text(parameter_reference(parameters))
        return
    write_pages(command_pages(options, parameters) + topic_pages(), given.folder, given.version)
    write_completions(options, parameters, given.folder)


main()
