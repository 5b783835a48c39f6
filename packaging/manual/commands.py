"""The pages of the commands, of the parameter file and of the docs' topics."""

import re
from itertools import groupby
from pathlib import Path

from .roff import DOCS, Page, page_of, pairs
from .settings import Option, Parameter, parameter_tables

TEMPLATES = Path(__file__).with_name("commands")


def read_topic(topic: str) -> tuple[str, str]:
    """The title of a page of the docs, and the rest."""
    title, _, text = (DOCS / f"{topic}.md").read_text().partition("\n")
    return title.removeprefix("# "), text


def option_tables(options: list[Option]) -> str:
    parts = []
    for heading, group in groupby(options, lambda option: option.heading):
        rows = [(f"{', '.join(f'`{s}`' for s in o.spellings)} {o.values}", o.help) for o in group]
        has_help = any(text for _, text in rows)
        parts += [f"### {heading}", pairs(rows) if has_help else ", ".join(term.strip() for term, _ in rows)]
    return "\n\n".join(parts)


def usage_sections(source: str) -> str:
    """From the text that a command prints for --help."""
    usage = (DOCS.parent / source).read_text().partition('R"(Usage: ')[2].partition('\n)";')[0]
    introduction, options, *notes = usage.split("\n\n")
    synopsis, _, description = introduction.partition("\n")
    rows = re.findall(r"^  (--\S+(?: [A-Z]+\b)?)\s+(.*(?:\n   .*)*)", options, re.MULTILINE)
    table = pairs([(f"`{option}`", " ".join(text.split())) for option, text in rows])
    return "\n\n".join(
        ["## Synopsis", f"    {synopsis}", "## Description", description, *notes, "## Options", table]
    )


def command_pages(options: list[Option], parameters: list[Parameter]) -> list[Page]:
    """A template starts with `names(section): summary`, and has words such as @topic mpirun@ to fill in."""

    def fill(match: re.Match[str]) -> str:
        word, _, argument = match[1].partition(" ")
        return {
            "topic": lambda: read_topic(argument)[1],
            "usage": lambda: usage_sections(argument),
            "options": lambda: option_tables(options),
            "parameters": lambda: parameter_tables(parameters).replace("\n## ", "\n### "),
        }[word]()

    pages = []
    for template in sorted(TEMPLATES.iterdir()):
        names, section, summary, text = re.split(r"\((\d)\): (.*)\n", template.read_text(), maxsplit=1)
        pages.append(Page(names.split(", "), int(section), summary, re.sub(r"@(.+?)@", fill, text)))
    return pages


def topic_pages() -> list[Page]:
    pages = []
    for topic in sorted(path.stem for path in DOCS.glob("*.md")):
        if page_of(topic).endswith("(7)"):
            title, text = read_topic(topic)
            pages.append(Page([f"skua-{topic}"], 7, title, f"## Description\n{text}"))
    return pages
