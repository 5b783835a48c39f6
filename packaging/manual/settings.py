"""mpirun's options and the parameters, as wrappers/describe.cpp prints them."""

import re
import subprocess
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from .roff import DOCS

DECLARATIONS = DOCS.parent / "mpi/base/parameters.hpp"


@dataclass(frozen=True)
class Option:
    heading: str
    # With their dashes.
    spellings: list[str]
    values: str
    help: str


@dataclass(frozen=True)
class Parameter:
    heading: str
    name: str
    # In Markdown.
    default: str
    valid_values: str
    help: str


def read_rows(describe: Path, sort: str) -> list[list[str]]:
    rows = (line.split("\t") for line in subprocess.check_output([describe], text=True).splitlines())
    return [cells for first, *cells in rows if first == sort]


def read_options(describe: Path) -> list[Option]:
    options, heading = [], ""
    for names, values, text in read_rows(describe, "option"):
        if names:
            spellings = [("-" if len(name) <= 2 else "--") + name for name in names.split()]
            options.append(Option(heading, spellings, values, text))
        else:
            heading = text
    return options


def read_parameters(describe: Path) -> list[Parameter]:
    """The source adds what the registry lacks: the headings, and which defaults a function chooses."""
    source = DECLARATIONS.read_text()
    parameters = []
    for name, default, valid_values, text in read_rows(describe, "parameter"):
        before, _, after = re.sub(r'registry,\s+"', 'registry, "', source).partition(f'registry, "{name}",')
        heading = re.findall(r"\n\n  // (.+)", before)[-1]
        shown = "By machine" if re.match(r"\s*\w+\(", after) else f"`{default}`" if default else "Empty"
        parameters.append(Parameter(heading, name, shown, valid_values, text))
    return parameters


def parameter_tables(parameters: list[Parameter]) -> str:
    lines = []
    for heading, group in groupby(parameters, lambda parameter: parameter.heading):
        lines += ["", f"## {heading}", "", "| Parameter | Meaning | Default | Values |", "|---|---|---|---|"]
        lines += [f"| `{p.name}` | {p.help} | {p.default} | {p.valid_values} |" for p in group]
    return "\n".join(lines) + "\n"


def parameter_reference(parameters: list[Parameter]) -> str:
    return (
        "# Parameter reference\n\n"
        "[Parameters](parameters.md) says how to set these. The build's target `parameter_reference`\n"
        "writes this page from `mpi/base/parameters.hpp`.\n" + parameter_tables(parameters)
    )
