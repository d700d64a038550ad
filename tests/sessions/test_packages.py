"""A session's packages, with the real pip and npm."""

import pytest

from tests.support.registry import ANY, Registry, installed
from tests.support.sessions import Session, displays, refusal


def publish_tool(registry, version):
    files = {f"tool-{version}.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main\n"}
    registry.wheel("tool", version, "def main(): print('tool', version)", files=files)


@pytest.fixture
def registry(own_db, tmp_path):
    with Registry() as registry:
        publish_tool(registry, "1.0")
        registry.wheel("later", "1.0")
        registry.npm("lib", "1.0.0")
        own_db.start_worker(layer_dir=tmp_path / "layers", **registry.settings)
        yield registry
        assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


def versions(user, run):
    return {package["name"]: package["version"] for package in installed(user, run)}


def test_cells_have_the_sessions_packages_and_can_add_more(own_db, registry):
    user = own_db.user(packages=ANY)
    with Session(user, packages=["tool"]) as session:
        assert session.value("import tool; x = tool.version; x") == "'1.0'"
        assert (session.output("tool", "bash"), versions(user, session)) == ("tool 1.0\n", {"tool": "1.0"})
        assert own_db.owner.rows("select * from runmoat.verify_audit()") == []
        assert "ModuleNotFoundError" in session.run("import later").stderr

        publish_tool(registry, "2.0")
        missing = session.run("x = 'ran'", packages=["missing"])
        assert (missing.status, "could not be installed" in missing.reason) == ("refused", True)
        session.put("requirements.txt", b"later>=1\r\n")
        added = session.run("import later; print(x, later.version)", packages=["requirements.txt"])
        assert (added.stdout, versions(user, added)) == ("1.0 1.0\n", {"tool": "1.0", "later": "1.0"})
        assert session.run(None, "bash", packages=["npm:lib"]).status == "succeeded"
        assert session.value("require('lib').v", "js") == "'1.0.0'"
        assert session.output("tool", "bash", packages=["tool"]) == "tool 2.0\n"
    assert (
        user.output("bash", "tool; python3 -c 'import later'; node -e 'require(\"lib\")'", files_from=session.id)
        == "tool 2.0\n"
    )
    assert user.output("bash", "tool", files_from=added.id) == "tool 1.0\n"


def test_a_session_whose_packages_fail_says_so_to_its_cells(own_db, registry):
    user = own_db.user(packages={"python": ["missing", "tool"]})
    session = Session(user, packages=["missing"])
    cells = [session.submit("1"), session.submit("2")]
    assert user.wait(session.id).status == "refused"
    for cell in map(user.wait, cells):
        assert (cell.reason_code, "could not be installed" in cell.reason) == ("session_ended", True)
    with Session(user) as other:
        assert refusal(other.submit, "1", packages=["later"]) == "package_not_allowed"


def test_a_runs_own_copy_of_pillow_shows_displays_too(own_db, registry):
    registry.wheel("pillow", "99.0", files={"PIL/__init__.py": "", "PIL/ImageShow.py": "def show(image): pass"})
    user = own_db.user(packages=ANY)
    run = user.run("python", "import PIL.ImageShow\nPIL.ImageShow.show(42)", packages=["pillow==99.0"])
    assert displays(user, run.id) == [{"text/plain": b"42"}], run
