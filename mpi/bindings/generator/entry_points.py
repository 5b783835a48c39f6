"""Writes the C++ of a chapter's entry points: convert each argument, run the body, catch what it throws."""

import re
from pathlib import Path

from .api import Function, Parameter

CHAPTER = """// Generated from {chapter}.table.

#include "mpi/bindings/{folder}/{chapter}.hpp"
#include "mpi/bindings/observation.hpp"
#include "mpi/check/collectives.hpp"

using namespace skua;
using namespace skua::bindings;

#pragma GCC visibility push(default)
extern "C" {{

{entry_points}

}}
#pragma GCC visibility pop
"""

# Compilers and debuggers place a body in its table. This marks where the generated file's own lines resume.
BACK_FROM_TABLE = "#line"

# By kind and direction, the member of Observation that takes a parameter.
OBSERVED = {
    ("comm", "in"): "comm",
    ("intracomm", "in"): "comm",
    ("intercomm", "in"): "comm",
    ("send_buffer", "in"): "outgoing",
    ("receive_buffer", "in"): "incoming",
    ("destination", "in"): "destination",
    ("source", "in"): "source",
    ("message", "inout"): "message",
    ("request", "out"): "request",
}


def argument(name: str) -> str:
    return f'Argument{{given_{name}, "{name}"}}'


def convert(function: Function, parameter: Parameter) -> str:
    converter = f"kind::{parameter.kind.converter}"
    arguments = [argument(name) for name in (parameter.name, *parameter.parts)]
    if function.c_type(parameter) == "-":
        return "Absent{}"
    if parameter.kind.converter == "-" or function.result:
        return f"given_{parameter.name}"
    if parameter.length:
        return f"{parameter.direction}_array<{converter}>({arguments[0]}, {parameter.length})"
    if parameter.direction != "in":
        return f"{parameter.direction}_value<{converter}>({arguments[0]})"
    if parameter.kind.context:
        arguments.append(parameter.kind.context)
    return f"{converter}::read({', '.join(arguments)})"


def conversions(function: Function, owner: Parameter | None) -> list[str]:
    parts = {name for parameter in function.parameters for name in parameter.parts}
    own = [p for p in function.parameters if p.name not in parts and function.c_type(p) != "..."]
    # Ranks are checked against the owner, and an array's length is another parameter.
    own.sort(key=lambda parameter: (parameter != owner, bool(parameter.length)))
    lines = [f"[[maybe_unused]] auto&& {p.name} = {convert(function, p)};" for p in own]
    if function.form:
        lines.append(f"constexpr auto form = coll::Form::{function.form};")
    return lines


def statements(function: Function) -> list[str]:
    lines = []
    for line in function.body:
        text = re.sub(r"\$large\b", str(function.large).lower(), line.text.strip())
        if function.form not in ("", "blocking") and line is function.body[-1]:
            text = f"request = {text}"
        lines += [f'#line {line.number} "{line.path}"', f"{text};"]
    return [*lines, BACK_FROM_TABLE]


def error_owner(owner: Parameter) -> str:
    lookup, given = f"kind::{owner.kind.converter}::owner", f"given_{owner.name}"
    return (
        f"{lookup}({given})" if owner.direction == "in" else f"{given} ? {lookup}(*{given}) : ErrorOwner{{}}"
    )


def weak_alias(function: Function, prefix: str = "") -> str:
    return f'[[gnu::weak, gnu::alias("P{function.alias_of or function.name}")]] {function.prototype(prefix)};'


def observed_arguments(function: Function, owner: Parameter | None) -> list[str]:
    """The calls that give an Observation what a UserCall holds."""
    lines = []
    for parameter in function.parameters:
        member = OBSERVED.get((parameter.kind.name, parameter.direction))
        if member and not parameter.length and (member != "comm" or parameter == owner):
            names = (parameter.name, *parameter.parts)
            lines.append(f"observation.{member}({', '.join(f'given_{name}' for name in names)});")
    return lines


def observable(function: Function, chapter: str, owner: Parameter | None, body: list[str]) -> list[str]:
    """The body as a function of its own, and an entry point that runs it directly or under observation."""
    head = function.prototype("@", "given_")
    arguments = ", ".join(f"given_{p.name}" for p in function.parameters if function.c_type(p) != "-")
    run = f"run_{function.name}({arguments})"
    observe = f"observe_{function.name}({arguments})"
    flatten = "[[gnu::flatten]] " if "fast" in function.traits and not function.large else ""
    # The observed way of messages must be fast too, since a short one takes little longer than observing it.
    observed = flatten if flatten and chapter in ("point_to_point", "completion") else "[[gnu::cold]] "
    return [
        f"static {head.replace('@', 'run_')} {{",
        *body,
        "}",
        f"{observed}[[gnu::noinline]] static {head.replace('@', 'observe_')} {{",
        f'Observation observation("{function.name}", "{chapter}", __builtin_return_address(0));',
        *observed_arguments(function, owner),
        f"if (!observation.begin()) return observation.refuse({error_owner(owner) if owner else ''});",
        f"return observation.end({run});",
        "}",
        f"{flatten}{head.replace('@', 'P')} {{",
        f"if (!calls_are_direct.load(std::memory_order_relaxed)) [[unlikely]] return {observe};",
        f"return {run};",
        "}",
    ]


def entry_point(function: Function, chapter: str) -> str:
    if function.alias_of:
        return f"{weak_alias(function, 'P')}\n{weak_alias(function)}"
    given = [p for p in function.parameters if p.direction != "out" and not p.length]
    owner = next((parameter for parameter in given if parameter.kind.handles_errors), None)
    body = conversions(function, owner) + statements(function)
    is_tool = "tool" in function.traits
    if not function.result:
        if is_tool and "anytime" not in function.traits:
            body.insert(0, "const tool::Lock lock; tool::require_initialized();")
        report = "tool_failure" if is_tool else "report_failure"
        blamed = f", {error_owner(owner)}" if owner else ""
        body = ["try {", *body, "return MPI_SUCCESS;", "} catch (...) {"]
        body += [f'return {report}("{function.name}"{blamed});', "}"]
    if function.result or is_tool or "anytime" in function.traits:
        lines = [f"{function.prototype('P', 'given_')} {{", *body, "}"]
    else:
        lines = observable(function, chapter, owner, body)
    return "\n".join([*lines, weak_alias(function)])


def chapter_source(table: Path, output: Path, functions: list[Function]) -> str:
    folder = "c" if table.parent.name == "api" else f"abi/{table.parent.name}"
    entry_points = "\n\n".join(entry_point(function, table.stem) for function in functions)
    text = CHAPTER.format(folder=folder, chapter=table.stem, entry_points=entry_points)
    return "".join(
        f'#line {following} "{output}"\n' if line == BACK_FROM_TABLE else f"{line}\n"
        for following, line in enumerate(text.splitlines(), 2)
    )
