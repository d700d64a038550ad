"""What holds for every real image, however it was made."""

import json
import re
import subprocess

PROGRAMS = {
    "python": "import numpy, pandas; print(pandas.Series(numpy.array([6, 7])).prod())",
    "javascript": "import _ from 'lodash'; console.log(_.multiply(6, 7))",
    "cpp": "#include <bits/stdc++.h>\nint main() { std::cout << 6 * 7 << std::endl; }",
    "bash": "echo '6 * 7' | bc | jq .",
}

# Python says which source it has to compile. On a read-only root it would do so on every run.
STALE_BYTECODE = """
import subprocess
said = subprocess.run(["python3", "-vc", "import json, numpy"], capture_output=True, text=True, check=True).stderr
print([line for line in said.splitlines() if "stale" in line or line.endswith(".py") and "code object" in line])
"""


def find(root, *tests):
    return subprocess.check_output(["find", ".", *tests], cwd=root, text=True).splitlines()


def packages(root):
    status = (root / "var/lib/dpkg/status").read_text()
    return set(re.findall(r"^Package: (\S+)\n(?:\S.*\n)*?Status: install ok installed$", status, re.M))


def check_contents(image):
    assert find(image, "-type", "f", "-perm", "/6000", "-o", "!", "-type", "f,d,l") == []
    for root, allowed in [("rootfs", set()), ("installer", {"pip", "npm"})]:
        programs = {path.name for path in (image / root).glob("usr/*bin/*")}
        assert programs & {"apt", "apt-get", "dpkg", "pip", "npm", "corepack", "curl", "wget"} == allowed
    described = json.loads((image / "installer/opt/runmoat/languages/python/image.json").read_text())
    assert described["numpy"]["is_built_against"]


def check_languages(user):
    assert {name: user.output(name, source) for name, source in PROGRAMS.items()} == dict.fromkeys(PROGRAMS, "42\n")
    assert user.output("python", STALE_BYTECODE) == "[]\n"
