"""What all table files share: comments, blank lines, shorthands and errors that name their place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

BINDINGS = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Line:
    path: Path
    number: int
    text: str

    def error(self, message: str) -> SystemExit:
        return SystemExit(f"{self.path}:{self.number}: {message}")


def read_lines(path: Path) -> Iterator[Line]:
    """The lines that are neither blank nor comments. One that ends in a comma continues on the next."""
    pending: Line | None = None
    for number, text in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not text.strip() or text.lstrip().startswith("#"):
            continue
        line = Line(path, number, text.rstrip())
        if pending:
            line = Line(path, pending.number, f"{pending.text} {text.strip()}")
        pending = line if line.text.endswith(",") else None
        if not pending:
            yield line
    if pending:
        raise pending.error("the file ends in the middle of a line")


def read_with_shorthands(path: Path) -> Iterator[Line]:
    """A line `$name = text` makes `$name` stand for the text from there on. The longest name wins."""
    shorthands: dict[str, str] = {}
    for line in read_lines(path):
        definition = re.match(r"(\$\w+) = ", line.text)
        text = line.text[definition.end() if definition else 0 :]
        for name in sorted(shorthands, key=len, reverse=True):
            text = text.replace(name, shorthands[name])
        if definition:
            shorthands[definition[1]] = text
        else:
            yield replace(line, text=text)


def write_if_changed(path: Path, text: str) -> None:
    """Leaves an unchanged file's time alone, so that nothing is recompiled for it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
