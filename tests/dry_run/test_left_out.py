"""What --dir keeps on the user's machine."""

import json
import subprocess

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.folders import make


@pytest.fixture
def uploaded(alice, dry_run):
    """The paths of the files that a dry run stores, and what it prints."""

    def call(*words):
        done = dry_run("true", *words)
        newest = "select id from runmoat.runs order by queued_at desc limit 1"
        paths = {row.path for row in alice.rows(f"select path from runmoat.files(({newest}))")}
        return paths - {"notes.txt", "src/app.py"}, done.err

    return call


@pytest.mark.parametrize("repository", [False, True])
def test_ignored_files_and_git_stay_out_unless_asked(folder, uploaded, repository):
    make(folder, {".gitignore": "cache/\r\n*.log\r\n!keep.log\r\n", "src/.gitignore": "/gen"})
    make(folder, dict.fromkeys(["a.log", "keep.log", "src/gen", "gen", "logs/only.log"], "x"))
    if repository:
        subprocess.run(["git", "init", "-q", folder], check=True)
    paths, said = uploaded()
    assert paths == {".gitignore", "gen", "keep.log", "src/.gitignore"}
    assert all(f"left out {path}:" in said for path in ["a.log", "cache", "src/gen"])
    assert ("left out .git:" in said) == repository
    asked, _ = uploaded("--include", "*.tmp", "--include", "./logs/", "--include", ".git")
    assert {"cache/x.tmp", "logs/only.log"} <= asked and (".git/HEAD" in asked) == repository


BY_NAME = [
    ".env",
    "src/.env.local",
    "prod.env",
    ".envrc",
    ".ssh/id_rsa",
    ".ssh/work",
    "home/.aws/credentials",
    ".npmrc",
    ".NETRC",
    ".pgpass",
    "server.pem",
    "TLS.KEY",
    "id_ed25519",
    ".kube/config",
    ".docker/config.json",
    ".git-credentials",
    "store.p12",
    ".gnupg/any",
]


def key_as(encoding, form, password=None):
    sealed = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding[encoding], serialization.PrivateFormat[form], sealed
    )


def test_credentials_and_private_keys_stay_out_by_name_and_by_content(folder, uploaded):
    pem = key_as("PEM", "PKCS8").decode()
    keys = {
        "plain": pem.encode(),
        "windows.txt": pem.replace("\n", "\r\n").encode("utf-16"),
        "account.json": json.dumps({"private_key": pem}).encode(),
        "deploy": key_as("PEM", "OpenSSH"),
        "binary": key_as("DER", "PKCS8"),
        "sealed": key_as("DER", "PKCS8", b"word"),
    }
    harmless = {
        ".ssh/id_rsa.pub": "ssh-rsa AAAA",
        "ca.pem": "-----BEGIN CERTIFICATE-----\n",
        "parser.py": 'MARK = "-----BEGIN PRIVATE KEY-----"\n',
        "zeros.csv": "0,0,0\n",
    }
    make(folder, dict.fromkeys(BY_NAME, "secret") | harmless)
    for name, content in keys.items():
        (folder / name).write_bytes(content)
    paths, said = uploaded()
    assert paths == {"cache/x.tmp", *harmless}
    assert "left out .ssh/id_rsa: it may hold secrets" in said
    assert uploaded("--include", "*", "--include", ".ssh")[0] == paths
    assert uploaded("--include", ".env", "--include", "*.pem", "--include", "deploy")[0] - paths == {
        ".env",
        "server.pem",
        "deploy",
    }


def test_an_ignored_script_runs(cli, folder):
    make(folder, {".gitignore": "scratch/", "scratch/go.sh": "echo ran", "scratch/other": ""})
    assert cli("run", "--dir", ".", "scratch/go.sh").out == "ran\n"


def test_outside_a_dry_run_there_are_no_stand_ins(cli, folder):
    make(folder, {".gitignore": "old/", "old/test_old.py": ""})
    make(folder, {"test_it.py": "import os\ndef test_it(): assert not os.path.exists('old')"})
    assert "1 passed" in cli("run", "--dir", ".", "-l", "python", "--mode", "test").out
