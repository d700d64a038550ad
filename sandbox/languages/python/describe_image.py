"""Prints the image's Python packages as JSON, for install.py, whose root does not have them. Runs in the image's root.

It is run without site, as root, so it only reads packages and runs none of their code.
"""

import glob
import json
import re
from importlib.metadata import Distribution, distributions
from pathlib import Path

# In the order in which they are searched.
FOLDERS = [*glob.glob("/usr/local/lib/python3.*/dist-packages"), "/usr/lib/python3/dist-packages"]
# pip fails on an installed package whose version it cannot read.
VERSION = re.compile(r"(\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?")
FOR_AN_EXTRA = re.compile(r";.*\bextra\b")


def plain_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^-\w.]", requirement)[0]).lower()


def has_native_interface(package: Distribution) -> bool:
    """Whether it has native code, and the headers that others are compiled against."""
    names = {plain_name(package.name).replace("-", "_"), *(package.read_text("top_level.txt") or "").split()}
    suffixes = {path.suffix for name in names for path in Path(str(package.locate_file(name))).rglob("*")}
    return ".so" in suffixes and not suffixes.isdisjoint({".h", ".pxd"})


def describe(package: Distribution, is_needed: bool) -> dict[str, object]:
    """What a package always needs is left out: the image has that, though perhaps not under pip's name for it."""
    return {
        "version": package.version.partition("+")[0],  # without Debian's "+dfsg", which no registry has
        "extras": package.metadata.get_all("Provides-Extra", []),
        "extras_need": [line for line in package.requires or () if FOR_AN_EXTRA.search(line)],
        "is_built_against": is_needed and has_native_interface(package),
        "missing_scripts": {
            script.name: [script.module, script.attr]
            for script in package.entry_points.select(group="console_scripts")
            if not any(Path(folder, script.name).exists() for folder in ("/usr/local/bin", "/usr/bin"))
        },
    }


def main() -> None:
    packages: dict[str, Distribution] = {}
    for package in distributions(path=FOLDERS):
        if package.metadata.get("Name") and VERSION.fullmatch(package.metadata.get("Version", "")):
            packages.setdefault(plain_name(package.name), package)
    lines = [line for package in packages.values() for line in package.requires or ()]
    needed = {plain_name(line) for line in lines if not FOR_AN_EXTRA.search(line)}
    print(json.dumps({name: describe(package, name in needed) for name, package in packages.items()}, sort_keys=True))


if __name__ == "__main__":
    main()
