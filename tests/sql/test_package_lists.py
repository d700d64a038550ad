"""Which packages a job gets: ranges, prefixes and manifests. Nothing is installed here."""

import base64
import json

import psycopg
import pytest

from tests.support.registry import ANY


@pytest.fixture(scope="module")
def idle_db(stack):
    database = stack.new_database()
    yield database
    database.close()


@pytest.fixture
def packages_of(idle_db):
    def submit(language, packages, files=None, allowed=ANY):
        user = idle_db.user(packages=allowed)
        run_id = user.submit(language, "1", packages=packages, files=files)
        return user.value("select packages from runmoat.executions where run_id = %s", run_id)

    return submit


@pytest.mark.parametrize(
    ("language", "given", "held"),
    [
        ("python", "Requests >= 2, < 3", "requests>=2,<3"),
        ("python", "httpx[HTTP2, cli] (==0.27.*)", "httpx[http2,cli]==0.27.*"),
        ("python", "a~=1.0;python_version<'3.9'", "a~=1.0; python_version<'3.9'"),
        ("python", "pip:My_Lib", "my-lib"),
        ("python", "npm:zod@^3", "javascript:zod@^3"),
        ("js", "@a/b@>=1.2 <2 || 3.x", "@a/b@>=1.2 <2 || 3.x"),
        ("js", "zod@3.1.0", "zod==3.1.0"),
        ("js", "zod@next", "zod@next"),
        ("js", "robots.txt", "robots.txt"),
        ("bash", "ruff", "python:ruff"),
        ("cpp", "js:prettier", "javascript:prettier"),
    ],
)
def test_a_package_has_one_form(packages_of, language, given, held):
    assert packages_of(language, [given]) == [held]


def test_the_audit_log_is_searched_by_a_packages_name_however_it_was_written(idle_db):
    user = idle_db.user(packages=ANY)
    run_id = user.submit("bash", "1", packages=["sought[x]>=1", "npm:@a/sought@^1"])
    for name, found in ("sought", [run_id]), ("@a/sought", [run_id]), ("python", []):
        rows = idle_db.owner.rows("select run_id from runmoat.search_audit(package => %s)", name)
        assert [row.run_id for row in rows] == found


SAVED = """# tools \\
Flask>=3 \\
   ,<4  # web

-r ../base.txt
--prefer-binary
old==1; python_version < "3.9"
old==2\t; python_version >= "3.9"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_requirements_file_is_read_as_it_was_saved(packages_of, encoding, ending):
    saved = {"base64": base64.b64encode(SAVED.replace("\n", ending).encode(encoding)).decode()}
    files = {"requirements/dev.txt": saved, "base.txt": "six\n--requirement=requirements/dev.txt"}
    assert packages_of("python", ["requirements/dev.txt"], files) == [
        "flask>=3,<4",
        'old==1; python_version < "3.9"',
        'old==2; python_version >= "3.9"',
        "six",
    ]


@pytest.mark.parametrize("item", ["requirements.txt", "./requirements.txt", "-r requirements.txt", "pip:-r deps"])
def test_a_package_that_is_named_goes_before_a_manifests(packages_of, item):
    files = dict.fromkeys(["requirements.txt", "deps"], "a==1\nb==1")
    assert packages_of("python", [item, "A==2"], files) == ["a==2", "b==1"]


def test_a_run_takes_both_kinds_of_manifest(packages_of):
    manifest = {"dependencies": {"a": "^1", "b": "1.0.0", "c": ""}, "devDependencies": {"a": "~1.2"}}
    files = {"web/package.json": "\ufeff" + json.dumps(manifest), "requirements.txt": "a"}
    assert packages_of("bash", list(files), files) == [
        "javascript:a@~1.2",
        "javascript:b==1.0.0",
        "javascript:c@*",
        "python:a",
    ]
    assert packages_of("js", ["package.json"], {"package.json": "{}"}) == []


def test_a_freeze_may_have_500_lines(packages_of):
    lines = [f"p{number}==1.0" for number in range(501)]
    assert packages_of("python", ["requirements.txt"], {"requirements.txt": "\n".join(lines[1:])}) == sorted(lines[1:])
    for packages in (["requirements.txt"], lines):
        with pytest.raises(psycopg.Error, match="limit of 500"):
            packages_of("python", packages, {"requirements.txt": "\n".join(lines)})


def test_the_policy_applies_to_every_name_in_a_manifest(packages_of):
    files = {"requirements.txt": "listed\n-r more.txt", "more.txt": "other; os_name == 'nt'"}
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="runmoat package allow python other"):
        packages_of("python", ["requirements.txt"], files, allowed={"python": ["listed"], "javascript": "any"})


BAD_MANIFESTS = [
    ("requirements.txt", None, "not among the run's files"),
    ("requirements.txt", {"link": "elsewhere"}, "not among the run's files"),
    ("requirements.txt", "-r ../outside.txt", r'"\.\./outside.txt" is not among'),
    ("requirements.txt", "a==1 \\\n  --hash=sha256:00", "has --hash"),
    ("requirements.txt", "-e .", 'option "-e"'),
    ("requirements.txt", "--index-url https://me:secret@x/", 'option "--index-url"'),
    ("requirements.txt", "-c constraints.txt", 'option "-c"'),
    ("requirements.txt", "a @ git+https://x/a", "URLs, paths"),
    ("requirements.txt", "npm:a", "malformed"),
    ("requirements.txt", "a==1\na==2", "two versions"),
    ("requirements.txt", {"base64": "AP8A"}, "malformed"),
    ("requirements.txt", "#" * (257 << 10), "256 KiB"),
    ("requirements.txt", "".join(f"-r {number}\n" for number in range(21)), "20 files"),
    ("pyproject.toml", "[project]", "not a requirements file"),
    ("package.json", "{,}", "not valid JSON"),
    ("package.json", "[" * 200_000, "not valid JSON"),
    ("package.json", '{"dependencies": ["a"]}', "is malformed"),
    ("package.json", '{"dependencies": {"a": 1}}', "is malformed"),
    ("package.json", '{"overrides": {"a": "1"}}', "overrides"),
    *[
        ("package.json", json.dumps({"dependencies": {"a": v}}), "aliases")
        for v in ("npm:b@1", "file:b", "workspace:*")
    ],
]


@pytest.mark.parametrize(("path", "content", "message"), BAD_MANIFESTS, ids=[row[2] for row in BAD_MANIFESTS])
def test_a_bad_manifest_is_refused(packages_of, path, content, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message) as refusal:
        packages_of("bash", [path], content and {path: content})
    assert refusal.value.diag.constraint_name == "bad_packages"
