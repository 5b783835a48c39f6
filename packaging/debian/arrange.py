"""Fits CPack's staged components to Debian.

The install stays whole in /usr/lib/skua, as Open MPI's does in its own folder. The usual places get links,
under names that no other MPI has.

Usage: arrange.py STAGING_FOLDER MULTIARCH_TRIPLET
"""

import gzip
import os
import re
import shutil
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
# The paths are relative to a component's folder.
PREFIX = Path("usr/lib/skua")


def link(path: str | Path, target: Path) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(os.path.relpath(target, Path(path).parent))


def write(path: str | Path, content: bytes) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def compressed(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), mtime=0)


def public_name(name: str) -> str:
    """mpirun becomes mpirun.skua, its page mpirun.skua.1, and MPI_Send's page MPI_Send.3skua."""
    if name.startswith("skua"):
        return name
    return f"{name}skua" if name.endswith(".3") else re.sub(r"(\.1)?$", r".skua\1", name, count=1)


def arrange_manual() -> None:
    for page in sorted(PREFIX.glob("share/man/*/*")):
        packed = Path(f"{page}.gz")
        if page.is_symlink():
            packed.symlink_to(f"{page.readlink()}.gz")
        else:
            packed.write_bytes(compressed(page))
        page.unlink()
        link(f"usr/share/man/{page.parent.name}/{public_name(page.name)}.gz", packed)


def arrange_base(triplet: str) -> None:
    shutil.move(PREFIX / "etc", "etc")
    (PREFIX / "etc").mkdir()
    (PREFIX / "etc/skua").symlink_to("/etc/skua")
    for command in PREFIX.glob("bin/*"):
        link(f"usr/bin/{public_name(command.name)}", command)
    # pkg-config would take a link's own folder for the install's.
    for flags in PREFIX.glob("lib/pkgconfig/skua*.pc"):
        text = flags.read_text().replace("${pcfiledir}/../..", f"/{PREFIX}")
        write(f"usr/lib/{triplet}/pkgconfig/{flags.name}", text.encode())
    link(f"usr/lib/{triplet}/cmake/Skua", PREFIX / "lib/cmake/Skua")
    link("usr/share/modules/modulefiles/skua", PREFIX / "share/modulefiles/skua")
    for completion in PREFIX.glob("share/bash-completion/completions/*"):
        link(f"usr/share/bash-completion/completions/{public_name(completion.name)}", completion)
    commands, _, rest = (PREFIX / "share/zsh/site-functions/_mpirun").read_text().partition("\n")
    commands = re.sub(r" (\w+)", r" \1.skua", commands)
    write("usr/share/zsh/vendor-completions/_mpirun.skua", f"{commands}\n{rest}".encode())


def arrange(package: str, triplet: str) -> None:
    documents = Path("usr/share/doc", package)
    if package == "skua":
        arrange_base(triplet)
    elif package == "skua-doc":
        shutil.copytree(PREFIX / "share/doc/skua", documents, ignore=shutil.ignore_patterns("CHANGELOG.md"))
    shutil.rmtree(PREFIX / "share/doc", ignore_errors=True)
    arrange_manual()
    write(documents / "copyright", (SOURCE / "LICENSE").read_bytes())
    write(documents / "changelog.gz", compressed(SOURCE / "CHANGELOG.md"))


def main() -> None:
    staging, triplet = sys.argv[1:]
    os.umask(0o022)
    for component in sorted(Path(staging).resolve().iterdir()):
        os.chdir(component)
        arrange(f"skua-{component.name}".removesuffix("-base"), triplet)


main()
