"""Installs wheels into /workspace/files, and lists them in /workspace/installed.json. Runs in the installer's root.

Usage: install.py REGISTRY REQUIREMENT...
It exits with EX_TEMPFAIL if the registry failed in a way that may pass.

pip runs in an empty virtual environment, and is shown the image's packages as installed outside it. So it installs only
what the image does not satisfy.
"""

import compileall
import contextlib
import io
import json
import os
import py_compile
import re
import runpy
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit

PYTHON = "/usr/bin/python3"
PIP = Path("/usr/lib/python3/dist-packages/pip")
IMAGE = Path(__file__).with_name("image.json")  # from describe_image.py; absent while the image itself is being built
ENVIRONMENT = Path("/tmp/environment")
LOG, REPORT, CONSTRAINTS = Path("/tmp/log"), Path("/tmp/report"), Path("/tmp/constraints")
FILES = Path("files")
# pip takes an index page that it could not fetch for one with no versions, and says why only in its log.
MAY_PASS = re.compile(
    r"^\S+ +(Could not fetch URL|ERROR: |error: |pip\._vendor).*(too many 5\d\d|\b5\d\d Server Error"
    r"|\b4(08|29) Client Error|too many 429|RemoteDisconnected|ConnectionReset|BrokenPipe|Read timed out|SSLEOFError"
    r"|IncompleteRead|incomplete-download)",
    re.MULTILINE,
)
UNMET = re.compile(r"(?:No matching distribution found for|The user requested|\S+ \S+ depends on) (?!\()(.+)")
USABLE_FILE = re.compile(r"Found link (\S+)")
UNUSABLE_FILE = re.compile(r"Skipping link: (?:No sources permitted|none of the wheel's tags).*?: (https?://\S+)")
FILE_NAME = re.compile(r"([^-]+)-([^-]+)-.*\.whl|(.+)-([^-]+)\.(?:tar\.\w+|tgz|zip)")

Image = dict[str, dict[str, Any]]


def refuse(reason: str) -> NoReturn:
    sys.exit(f"ERROR: {reason}")


def plain_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def enter_environment() -> None:
    """Starts this script again in the virtual environment, with pip as the only package that it can import."""
    if sys.prefix != str(ENVIRONMENT):
        (ENVIRONMENT / "bin").mkdir(parents=True)
        (ENVIRONMENT / "pyvenv.cfg").write_text("home = /usr/bin\ninclude-system-site-packages = false\n")
        os.execv(PYTHON, [f"{ENVIRONMENT}/bin/python3", *sys.orig_argv[1:]])
    sys.executable = PYTHON  # pip writes this in the first line of each script
    Path("/tmp/tools").mkdir()
    Path("/tmp/tools/pip").symlink_to(PIP)
    sys.path.append("/tmp/tools")


def show_as_installed(image: Image) -> None:
    for name, package in image.items():
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {package['version']}"]
        lines += [f"Provides-Extra: {extra}" for extra in package["extras"]]
        lines += [f"Requires-Dist: {need}" for need in package["extras_need"]]
        folder = Path("/tmp/image", f"{name.replace('-', '_')}-{package['version']}.dist-info")
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text("\n".join(lines) + "\n")
    sys.path.append("/tmp/image")


def read_requirement(text: str) -> Any:
    """Returns None if it is malformed."""
    from pip._vendor.packaging.requirements import Requirement

    with contextlib.suppress(ValueError):
        return Requirement(text)
    return None


def names_wanted(specs: tuple[str, ...]) -> set[str]:
    names = set()
    for spec in specs:
        requirement = read_requirement(spec)
        if not requirement or requirement.url:
            refuse(f"{spec} is not a valid requirement")
        if not requirement.marker or requirement.marker.evaluate():
            names.add(plain_name(requirement.name))
    return names


def any_satisfies(urls: list[str], requirement: Any) -> bool:
    for url in urls:
        parts = FILE_NAME.fullmatch(unquote(urlsplit(url).path.rpartition("/")[2]))
        if parts and plain_name(parts[1] or parts[3]) == plain_name(requirement.name):
            with contextlib.suppress(ValueError):
                if requirement.specifier.contains(parts[2] or parts[4], prereleases=True):
                    return True
    return False


def explain(log: str, kept: dict[str, str]) -> None:
    """Gives the reason for a failure, where pip's own words would mislead."""
    unmet = [requirement for text in UNMET.findall(log) if (requirement := read_requirement(text))]
    usable, unusable = USABLE_FILE.findall(log), UNUSABLE_FILE.findall(log)
    for requirement in unmet:
        name = plain_name(requirement.name)
        wanted = f"{name}{requirement.specifier}"
        if name in kept and not requirement.specifier.contains(kept[name], prereleases=True):
            refuse(
                f"they need {wanted}, but the image has {name} {kept[name]}, which other packages in it are built"
                f" against. To replace it all the same, name {name} among the packages"
            )
        if any_satisfies(unusable, requirement) and not any_satisfies(usable, requirement):
            refuse(
                f"{wanted} has no wheel for Python {sysconfig.get_python_version()} on {sysconfig.get_platform()}, and"
                " nothing is built from source. Choose a version that has one, or have it added to the image"
            )
    if "building from source is not allowed" in log:
        refuse("one of them depends on a source archive, which has no wheel, and nothing is built from source")


def forbid_processes(event: str, arguments: tuple[object, ...]) -> None:
    """A wheel may depend on a source archive by its URL, which pip would build in spite of --only-binary."""
    if event == "subprocess.Popen":
        raise PermissionError("building from source is not allowed")


def run_pip(registry: str, specs: tuple[str, ...], kept: dict[str, str]) -> None:
    """kept has the versions that may not change."""
    address = urlsplit(registry)
    CONSTRAINTS.write_text("".join(f"{name}=={version}\n" for name, version in kept.items()))
    options = ["--isolated", "--quiet", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--retries=1"]
    options += ["--only-binary=:all:", "--no-compile", "--no-warn-conflicts", "--no-warn-script-location"]
    options += [f"--report={REPORT}", f"--constraint={CONSTRAINTS}", f"--index-url={registry}"]
    if address.scheme == "http":
        options.append(f"--trusted-host={address.hostname}")
    if Path("ca.pem").exists():
        options.append("--cert=ca.pem")
    sys.addaudithook(forbid_processes)
    sys.argv = ["pip", f"--log={LOG}", "install", *options, "--", *specs]
    errors = io.StringIO()
    try:
        with contextlib.redirect_stderr(errors):
            runpy.run_module("pip", run_name="__main__")
    except SystemExit as end:
        log = LOG.read_text(errors="replace")
        # Even if pip succeeded, it may have gone back to an old version to do without what it could not fetch.
        if failure := MAY_PASS.search(log):
            print(f"ERROR: the registry failed: {failure[2]}", file=sys.stderr)
            sys.exit(os.EX_TEMPFAIL)
        if end.code:
            explain(log, kept)
            sys.stderr.write(errors.getvalue())
            raise


def collect_files() -> None:
    """Lays them out as pip's --target does: the modules at the top, with bin/ and any data beside them."""
    modules = Path(sysconfig.get_path("purelib"))
    modules.mkdir(parents=True, exist_ok=True)
    shutil.move(modules, FILES)
    (ENVIRONMENT / "pyvenv.cfg").unlink()
    for folder, _, names in os.walk(ENVIRONMENT):
        for name in names:
            target = FILES / Path(folder, name).relative_to(ENVIRONMENT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(Path(folder, name), target)
    runpy.run_path(str(Path(__file__).with_name("show_displays.py")))["patch"](FILES)
    # The layer is read-only and its files get new times, so bytecode is made now, and does not depend on times.
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(FILES, ddir="/packages", quiet=2, invalidation_mode=unchecked)


def add_script(name: str, module: str, function: str) -> None:
    """Debian renames or leaves out some scripts that pip would have installed."""
    script = FILES / "bin" / name
    if not script.exists():
        script.parent.mkdir(exist_ok=True)
        call = f"from {module} import {function.partition('.')[0]}\nsys.exit({function}())\n"
        script.write_text(f"#!{PYTHON}\nimport sys\n{call}")
        script.chmod(0o755)


def main(registry: str, *specs: str) -> None:
    enter_environment()
    image: Image = json.loads(IMAGE.read_text()) if IMAGE.exists() else {}
    show_as_installed(image)
    wanted = names_wanted(specs)
    kept = {name: image[name]["version"] for name in image.keys() - wanted if image[name]["is_built_against"]}
    run_pip(registry, specs, kept)
    collect_files()

    installed = []
    for item in json.loads(REPORT.read_text())["install"]:
        name, version = item["metadata"]["name"], item["metadata"]["version"]
        digest = "{}:{}".format(*max(item["download_info"]["archive_info"]["hashes"].items()))
        installed.append({"name": name, "version": version, "hash": digest})
        if replaced := image.pop(plain_name(name), None):
            installed[-1]["replaces"] = replaced["version"]
    for name in sorted(wanted & image.keys()):
        installed.append({"name": name, "version": image[name]["version"], "from": "image"})
        for script, (module, function) in image[name]["missing_scripts"].items():
            add_script(script, module, function)
    Path("installed.json").write_text(json.dumps(installed))


if __name__ == "__main__":
    main(*sys.argv[1:])
