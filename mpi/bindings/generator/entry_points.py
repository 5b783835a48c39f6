"""Writes the C++ of a chapter's entry points: convert each argument, run the body, catch what it throws."""

import re
from pathlib import Path

from .api import Function, Parameter

CHAPTER = """// Generated from {chapter}.table.

#include "mpi/bindings/{folder}/{chapter}.hpp"
#include "mpi/bindings/entry.hpp"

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


def entry_point(function: Function) -> str:
    if function.alias_of:
        return f"{weak_alias(function, 'P')}\n{weak_alias(function)}"
    given = [p for p in function.parameters if p.direction != "out" and not p.length]
    owner = next((parameter for parameter in given if parameter.kind.handles_errors), None)
    body = conversions(function, owner) + statements(function)
    if not function.result:
        is_tool = "tool" in function.traits
        if "anytime" not in function.traits:
            check = "const tool::Lock lock; tool::require_initialized();"
            body.insert(0, check if is_tool else "require_initialized();")
        report = "tool_failure" if is_tool else "report_failure"
        blamed = f", {error_owner(owner)}" if owner else ""
        body = ["try {", *body, "return MPI_SUCCESS;", "} catch (...) {"]
        body += [f'return {report}("{function.name}"{blamed});', "}"]
    flatten = "[[gnu::flatten]] " if "fast" in function.traits and not function.large else ""
    head = f"{flatten}{function.prototype('P', 'given_')} {{"
    return "\n".join([head, *body, "}", weak_alias(function)])


def chapter_source(table: Path, output: Path, functions: list[Function]) -> str:
    folder = "c" if table.parent.name == "api" else f"abi/{table.parent.name}"
    text = CHAPTER.format(
        folder=folder, chapter=table.stem, entry_points="\n\n".join(map(entry_point, functions))
    )
    return "".join(
        f'#line {following} "{output}"\n' if line == BACK_FROM_TABLE else f"{line}\n"
        for following, line in enumerate(text.splitlines(), 2)
    )
