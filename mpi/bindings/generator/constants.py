"""Reads constants.table, and writes its constants as C and as lists for the C++ conversions."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .tables import read_lines


@dataclass(frozen=True)
class Constant:
    name: str
    # For a handle that is an address, its number in Fortran.
    value: str
    # For a handle, the index of its core object. For anything else, its C type unless that is int.
    note: str
    # For a handle that is an address, the exported object.
    symbol: str = ""


@dataclass
class Section:
    title: str
    # "handle" or "enum", with the C type that it declares; both empty for plain constants.
    form: str
    c_type: str
    constants: list[Constant] = field(default_factory=list)


def read_constants(path: Path, abi: str) -> list[Section]:
    heading, *lines = read_lines(path)
    abis = heading.text.removesuffix("type or object").split()[1:]
    if abi not in abis:
        raise heading.error(f"there is no column for the {abi} ABI")
    sections: list[Section] = []
    for line in lines:
        if match := re.fullmatch(r"\[(.+?)(?:: (handle|enum) (\w+))?\]", line.text):
            sections.append(Section(match[1], match[2] or "", match[3] or ""))
            continue
        name, *cells = line.text.split()
        if len(cells) < len(abis) or not sections:
            raise line.error(f"expected a [section], or in one a name and {len(abis)} values")
        if (value := cells[abis.index(abi)]) != "-":
            symbol, _, value = value.rpartition(":")
            sections[-1].constants.append(Constant(name, value, " ".join(cells[len(abis) :]), symbol))
    return sections


def objects(sections: list[Section]) -> dict[str, str]:
    """The C type of each exported object whose address is a handle."""
    return {
        c.symbol: f"{section.c_type}_object" for section in sections for c in section.constants if c.symbol
    }


def define(constant: Constant, section: Section) -> str:
    c_type = section.c_type or constant.note
    if constant.symbol:
        return (
            f'extern __attribute__((visibility("default"))) {c_type}_object {constant.symbol};\n'
            f"#define {constant.name} (&{constant.symbol})"
        )
    if constant.value == "extern":
        return f"extern {c_type} const {constant.name};"
    if c_type and not constant.value.startswith("MPI"):
        return f"#define {constant.name} (({c_type}){constant.value})"
    value = f"({constant.value})" if constant.value.startswith("-") else constant.value
    return f"#define {constant.name} {value}"


def declare(section: Section) -> str:
    if section.form == "enum":
        values = ",\n".join(f"  {constant.name} = {constant.value}" for constant in section.constants)
        text = f"typedef enum {section.c_type} {{\n{values}\n}} {section.c_type};"
    else:
        text = "\n".join(define(constant, section) for constant in section.constants)
    return f"/* {section.title} */\n{text}"


def handle_entry(constant: Constant, index: str) -> str:
    address = f", &{constant.symbol}" if constant.symbol else ""
    return f"{{{constant.value}, HandleIndex({index}){address}}}"


def cpp_lists(sections: list[Section]) -> str:
    """Macros for the initializers of the tables that translate handles and error classes."""
    lists = {}
    for section in sections:
        if section.form == "handle":
            null, *others = section.constants
            lists[f"HANDLES_{section.c_type}"] = [handle_entry(null, "0")] + [
                handle_entry(constant, constant.note) for constant in others if constant.note
            ]
        elif section.title == "Error classes":
            lists["ERROR_CLASSES"] = [constant.name for constant in section.constants]
        elif section.title == "Return codes of the tool interface":
            lists["TOOL_ERRORS"] = [constant.name for constant in section.constants]
    macros = {name: ", ".join(items) for name, items in lists.items()}
    macros["DEFINE_OBJECTS"] = " ".join(f"{c_type} {name};" for name, c_type in objects(sections).items())
    return "".join(f"#define SKUA_{name} {text}\n" for name, text in macros.items())
