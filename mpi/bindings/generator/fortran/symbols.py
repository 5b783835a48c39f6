"""Exports functions and constants under the names that Fortran programs import."""

import re
from pathlib import Path

from ..tables import read_with_shorthands
from .families import Family, spell

EXPORTED = '[[gnu::visibility("default")]]'


def aliases(names: dict[str, str]) -> str:
    """In assembly, since the compiler takes long over thousands of declarations."""
    return "\n".join(f'asm(".weak {name}; .set {name}, {function}");' for name, function in names.items())


def expand(pattern: str) -> list[str]:
    """Braces, as a shell does."""
    if not (match := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [name for choice in match[1].split(",") for name in expand(before + choice + after)]


def procedure_names(table: Path, abi: str, family: Family) -> str:
    names: dict[str, str] = {}
    for line in read_with_shorthands(table):
        families, function, *patterns = line.text.split()
        if families != "all" and abi not in families.split(","):
            continue
        for name in (name for pattern in patterns for name in expand(pattern)):
            spellings = spell(family.plain_names[:4], name[:-1]) if name.endswith("~") else [name]
            names |= dict.fromkeys(spellings, f"skua_{function}")
    return aliases(names) + "\n"


def handle_variables(family: Family, handles: dict[str, int]) -> list[str]:
    return [
        f"{EXPORTED} extern const int {variable} = {value};"
        for name, value in handles.items()
        for variable in spell(family.handle_variables, name)
    ]
