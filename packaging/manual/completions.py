"""Fills the shells' templates with mpirun's options and the parameters."""

import re
import shlex
from pathlib import Path

from .settings import Option, Parameter

TEMPLATES = Path(__file__).resolve().parents[1] / "completion"


def table(rows: dict[str, str], form: str) -> str:
    return "\n".join("    " + form.format(*map(shlex.quote, row)) for row in rows.items())


def write_completions(options: list[Option], parameters: list[Parameter], share: Path) -> None:
    # A word of capitals names what to complete. The options for parameters get one of their own.
    values = {
        spelling: "PARAMETER VALUE" if "--mca" in option.spellings else option.values
        for option in options
        for spelling in option.spellings
    }
    parts = {
        "BASH_VALUES": table({name.lstrip("-"): words for name, words in values.items()}, "[{}]={}"),
        "ZSH_VALUES": table({name.lstrip("-"): words for name, words in values.items()}, "{} {}"),
        "OPTIONS": " ".join(s for option in options if option.help for s in option.spellings),
        "DESCRIBED_OPTIONS": table({s: o.help for o in options if o.help for s in o.spellings}, "{}:{}"),
        "PARAMETERS": " ".join(parameter.name for parameter in parameters),
        "DESCRIBED_PARAMETERS": table({p.name: p.help for p in parameters}, "{}:{}"),
        "BOOLEANS": " ".join(p.name for p in parameters if p.valid_values == "true or false"),
    }
    bash = share / "bash-completion/completions/mpirun"
    for template, path in (("mpirun.bash", bash), ("mpirun.zsh", share / "zsh/site-functions/_mpirun")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub(r"@(\w+)@", lambda match: parts[match[1]], (TEMPLATES / template).read_text()))
    for link in map(bash.with_name, ("mpiexec", "oshrun")):
        link.unlink(missing_ok=True)
        link.symlink_to(bash.name)
