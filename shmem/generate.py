"""Makes OpenSHMEM's headers and entry points from api.table.

Usage: generate.py INCLUDE_FOLDER SOURCE_FILE
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent

# By their names in functions.
BASIC_TYPES = {name: name for name in ("char", "short", "int", "long", "float", "double")} | {
    "schar": "signed char",
    "longlong": "long long",
    "uchar": "unsigned char",
    "ushort": "unsigned short",
    "uint": "unsigned",
    "ulong": "unsigned long",
    "ulonglong": "unsigned long long",
    "longdouble": "long double",
    "complexf": "float _Complex",
    "complexd": "double _Complex",
}
SET_PARAMETERS = "int PE_start, int logPE_stride, int PE_size"
SET_TEAM = "active_set(PE_start, logPE_stride, PE_size, pSync)"


@dataclass(frozen=True)
class Member:
    """A type or a size. Functions that have neither use the one with no name."""

    name: str = ""

    @property
    def is_size(self) -> bool:
        return self.name == "mem" or self.name.isdigit()

    @property
    def c_type(self) -> str:
        return "void" if self.is_size else BASIC_TYPES.get(self.name, f"{self.name}_t")

    @property
    def width(self) -> str:
        if not self.is_size:
            return f"sizeof({self.c_type})"
        return "1" if self.name == "mem" else str(int(self.name) // 8)

    @property
    def datatype(self) -> str:
        c_type = {"size": "unsigned long", "ptrdiff": "long"}.get(self.name, self.c_type)
        words = f"c {c_type}".replace("_Complex", "complex") if "_Complex" in c_type else c_type
        return "skua::PredefinedType::mpi_" + words.replace(" ", "_")

    def fill(self, text: str) -> str:
        text = text.replace("{type}_", "" if self.is_size or not self.name else f"{self.name}_")
        text = text.replace("{size}", self.name if self.is_size else "")
        values = {"TYPE": self.c_type, "WIDTH": self.width, "DATATYPE": self.datatype}
        return re.sub(r"\b(TYPE|WIDTH|DATATYPE)\b", lambda match: values[match[0]], text)


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: str
    body: str

    def prototype(self, prefix: str = "") -> str:
        return f"{self.result}{prefix}{self.name}({self.parameters})"

    def of(self, member: Member) -> "Function":
        return Function(*map(member.fill, (self.result, self.name, self.parameters, self.body)))

    def with_context(self) -> "Function":
        return replace(
            self,
            name=self.name.replace("shmem_", "shmem_ctx_"),
            parameters=f"shmem_ctx_t ctx, {self.parameters}",
            body=re.sub(r"\bpe\b", "world_pe(ctx, pe)", self.body),
        )


@dataclass(frozen=True)
class Family:
    """A line of the table."""

    pattern: Function
    members: list[Member]
    flags: list[str]

    def functions(self) -> Iterator[Function]:
        for member in self.members:
            yield self.pattern.of(member)
            if "contexts" in self.flags:
                yield self.pattern.with_context().of(member)


def read_families(table: Path) -> Iterator[Family]:
    sets = {"-": [Member()]}
    section = ["-"]
    for line in re.sub(r"(?<=[,=])\n +", " ", table.read_text()).splitlines():
        if line.startswith("set "):
            name, *words = line.split()[1:]
            sets[name] = [member for word in words for member in sets.get(word, [Member(word)])]
        elif line.startswith("["):
            section = line.strip("[]").split() or ["-"]
        elif match := re.fullmatch(r"(\w+ \*?)([\w{}]+)\((.*?)\) = (.+)", line):
            parameters = re.sub(r"\bSET\b", SET_PARAMETERS, match[3])
            pattern = Function(match[1], match[2], parameters, re.sub(r"\bSET\b", SET_TEAM, match[4]))
            yield Family(pattern, sets[section[0]], section[1:])
        elif line and not line.startswith("#"):
            sys.exit(f"{table}: not a set, a section or a function: {line}")


def generic_macro(family: Family) -> str:
    def choice(subject: str, pattern: Function) -> str:
        # Every other type is one of these under another name.
        members = [member for member in family.members if member.name in BASIC_TYPES]
        cases = "".join(f", \\\n    {member.c_type}: {member.fill(pattern.name)}" for member in members)
        return f"_Generic({subject}{cases})"

    pattern = family.pattern
    if "contexts" in family.flags:
        data = "SKUA_SHMEM_DATA(__VA_ARGS__, 0)"
        function = (
            "_Generic(SKUA_SHMEM_FIRST(__VA_ARGS__, 0), \\\n"
            f"  shmem_ctx_t: {choice(data, pattern.with_context())}, \\\n"
            f"  default: {choice(data, pattern)})"
        )
    else:
        place = "SECOND" if pattern.parameters.startswith("shmem_team_t") else "FIRST"
        function = choice(f"*SKUA_SHMEM_{place}(__VA_ARGS__, 0)", pattern)
    return f"#define {Member().fill(pattern.name)}(...) {function}(__VA_ARGS__)"


def complex_overload(function: Function) -> str:
    """Takes std::complex. It is a template so that a null pointer picks the C function."""
    arguments = [
        re.sub(r"(.*_Complex \*)(\w+)", r"reinterpret_cast<\1>(\2)", parameter)
        if "_Complex" in parameter
        else re.split(r"[ *]", parameter)[-1]
        for parameter in function.parameters.split(", ")
    ]
    prototype = re.sub(r"(\w+) _Complex", r"std::complex<\1>", function.prototype())
    return f"template <class = void>\n{prototype} {{\n  return {function.name}({', '.join(arguments)});\n}}"


def entry_point(function: Function) -> str:
    statement = f"(void)({function.body})" if function.result == "void " else f"return {function.body}"
    return (
        f"{function.prototype('p')} try {{\n  {statement};\n}} catch (...) {{\n"
        f'  report_failure("{function.name}");\n}}\n'
        f'[[gnu::weak, gnu::alias("p{function.name}")]] {function.prototype()};\n'
    )


def fill_in(template: str, **parts: list[str]) -> str:
    return re.sub(r"@(\w+)@", lambda match: "\n".join(parts[match[1].lower()]), (HERE / template).read_text())


def main() -> None:
    include, source = map(Path, sys.argv[1:])
    families = list(read_families(HERE / "api.table"))
    listed = [each for family in families if "unlisted" not in family.flags for each in family.functions()]
    types = (HERE / "types.h").read_text().rstrip()
    old_constants = re.findall(r"#define (SHMEM_(?:CMP_\w+|\w*(?:VERSION|LEN|STRING|SIZE|VALUE))) ", types)

    header = fill_in(
        "shmem.h.in",
        types=[types],
        old_constants=[f"#define _{name} {name}" for name in old_constants],
        functions=[f"{function.prototype()};" for function in listed],
        overloads=[complex_overload(function) for function in listed if "_Complex" in function.parameters],
        generics=[generic_macro(family) for family in families if "generic" in family.flags],
    )
    (include / "shmem.h").write_text(header)
    (include / "pshmem.h").write_text(
        fill_in("pshmem.h.in", functions=[f"{function.prototype('p')};" for function in listed])
    )
    entry_points = [entry_point(function) for family in families for function in family.functions()]
    source.write_text(fill_in("entry_points.cpp.in", functions=entry_points))


main()
