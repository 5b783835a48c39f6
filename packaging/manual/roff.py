"""Turns the Markdown that Skua's docs use into man pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
# The docs that are part of a page outside section 7.
PAGE_OF_TOPIC = {
    "mpirun": "mpirun(1)",
    "compiling": "mpicc(1)",
    "parameters": "skua-params.conf(5)",
    "parameter-reference": "skua-params.conf(5)",
}
NOT_FOR_USERS = {"architecture", "conformance", "performance", "performance-tables"}

INLINE = re.compile(
    r"`(?P<code>[^`]+)`|\*\*(?P<bold>.+?)\*\*|(?<!\w)\*(?P<italic>\w[^*]*)\*|\[(?P<text>[^]]+)\]\((?P<target>[^)]+)\)"
)
BLOCK = re.compile(
    r"^ *```.*\n(?P<fenced>(?:.*\n)*?) *```$"
    r"|(?P<indented>(?:^    .*\n)+)"
    r"|^(?P<level>#+) (?P<heading>.*)"
    r"|(?P<table>(?:^\|.*\|\n){2,})"
    r"|^(?P<marker>-|\d+\.) (?P<item>.*\n(?:  +\S.*\n)*)"
    r"|(?P<paragraph>^.+\n(?:(?!- |\||```).+\n)*)",
    re.MULTILINE,
)
ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}


def page_of(topic: str) -> str:
    """Empty if the docs' page is no man page."""
    if topic in NOT_FOR_USERS or not (DOCS / f"{topic}.md").exists():
        return ""
    return PAGE_OF_TOPIC.get(topic, f"skua-{topic}(7)")


def escape(text: str) -> str:
    return "".join(ESCAPES.get(c, c) if c.isascii() else f"\\[u{ord(c):04X}]" for c in text)


def inline(text: str) -> str:
    def styled(match: re.Match[str]) -> str:
        if match["code"]:
            # A long path may break after a slash or a comma.
            return r"\fB" + re.sub(r"(?<=[/,])(?=\S{20})", r"\\:", escape(match["code"])) + r"\fR"
        if match["text"]:
            target = match["target"]
            place = target if "://" in target else page_of(target.partition(".md")[0])
            return inline(match["text"]) + (f" (see {escape(place)})" if place else "")
        return rf"\f{'B' if match['bold'] else 'I'}{inline(match['bold'] or match['italic'])}\fR"

    text = " ".join(text.split())
    parts, position = [], 0
    for match in INLINE.finditer(text):
        parts += [escape(text[position : match.start()]), styled(match)]
        position = match.end()
    return "".join(parts) + escape(text[position:])


def as_text(line: str) -> str:
    return r"\&" + line if line.startswith(".") or not line else line


def code(text: str) -> list[str]:
    return [
        ".PP",
        ".RS 4",
        ".nf",
        *(as_text(escape(line.rstrip())) for line in text.splitlines()),
        ".fi",
        ".RE",
    ]


def table(text: str) -> Iterator[str]:
    """A list with the first column as its terms, because the docs' tables are too wide for a terminal."""
    headings, _, *rows = (
        [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in text.splitlines()
    )
    if len(headings) == 2 and all(headings):
        yield from (".PP", rf"\fI{inline(' / '.join(headings))}\fR")
    for term, *cells in rows:
        labels = [f"{heading}: " if len(cells) > 1 and heading else "" for heading in headings[1:]]
        lines = [as_text(inline(label + cell)) for label, cell in zip(labels, cells, strict=False) if cell]
        yield from (".TP", as_text(inline(term)), "\n.br\n".join(lines) or r"\&")


def requests(markdown: str) -> Iterator[str]:
    for block in BLOCK.finditer(markdown + "\n"):
        if block["heading"]:
            is_section = len(block["level"]) <= 2
            yield (
                f".SH {inline(block['heading'].upper())}" if is_section else f".SS {inline(block['heading'])}"
            )
        elif block["table"]:
            yield from table(block["table"])
        elif block["item"]:
            marker = r"\(bu" if block["marker"] == "-" else block["marker"]
            yield from (f".IP {marker} 3", as_text(inline(block["item"])))
        elif block["paragraph"]:
            yield from (".PP", as_text(inline(block["paragraph"])))
        else:
            yield from code(block["fenced"] or re.sub(r"(?m)^    ", "", block["indented"] or ""))


def pairs(rows: list[tuple[str, str]]) -> str:
    """A table of terms and meanings, without headings."""
    lines = ["|".join(["", *(cell.replace("|", r"\|") for cell in row), ""]) for row in rows]
    return "\n".join(["| | |", "|---|---|", *lines])


@dataclass(frozen=True)
class Page:
    # The first names the file, and the others are links to it.
    names: list[str]
    section: int
    summary: str
    markdown: str

    def roff(self, version: str) -> str:
        lines = [
            f'.TH {escape(self.names[0])} {self.section} "" "Skua MPI {version}" ""',
            ".nh",
            ".ad l",
            ".SH NAME",
            rf"{escape(', '.join(self.names))} \- {escape(self.summary)}",
            *requests(self.markdown),
        ]
        return re.sub(r"(?m)^(\.S[HS] .*\n)\.PP\n", r"\1", "\n".join(lines) + "\n")


def write_pages(pages: list[Page], share: Path, version: str) -> None:
    """Replaces all pages of these pages' sections."""
    for section in {page.section for page in pages}:
        (share / f"man/man{section}").mkdir(parents=True, exist_ok=True)
        for stale in (share / f"man/man{section}").iterdir():
            stale.unlink()
    for page in pages:
        first, *others = (share / f"man/man{page.section}/{name}.{page.section}" for name in page.names)
        first.write_text(page.roff(version))
        for other in others:
            other.symlink_to(first.name)
