import json

from tests.support.sessions import Session, displays

PNG = b"\x89PNG"
RICH = """
class Rich:
    def _repr_html_(self): return '<script>1</script>'
    def _repr_svg_(self): return '<svg/>', {'isolated': True}
    def _repr_markdown_(self): return None
    def _repr_latex_(self): raise ValueError('broken')
    def _repr_json_(self): return {'a': [1]}
    def _repr_png_(self): return 'iVBORw=='
    def _repr_mimebundle_(self, include=None, exclude=None): return {'application/vnd.x+json': [1], 'not a type': 'x'}
    def __repr__(self): return 'rich'
"""


def kinds(user, run):
    assert run.status == "succeeded", run.stderr
    return [sorted(set(forms) - {"text/plain"}) for forms in displays(user, run.id)]


def test_what_a_cell_shows(python, alice):
    image, table = ["image/png"], ["text/html"]
    for source, expected in [
        ("import matplotlib.pyplot as plt\nplt.plot([1]); plt.show(); plt.bar([1], [2]); plt.show()", [image, image]),
        ("plt.figure(); plt.plot([1]); plt.subplots();", [image, image]),
        ("pass", []),
        ("plt.plot([2])", [[], image]),
        ("figure, axes = plt.subplots()\nfigure", [image]),
        ("figure", [image]),
        ("plt.plot([2]); plt.close()", []),
        ("import pandas; table = pandas.DataFrame({'a': ['<b>']})\ntable", [table]),
        ("from PIL import Image; picture = Image.new('RGB', (3, 2))\npicture", [image]),
        ("picture.show(); display(table, 1)", [image, table, []]),
        ("pandas.DataFrame", [[]]),
        ("import unittest.mock; unittest.mock.Mock()", [[]]),
    ]:
        cell = python.run(source, timeout="60 s")
        assert (kinds(alice, cell), cell.stderr) == (expected, ""), source
        assert all(forms.get("image/png", PNG).startswith(PNG) for forms in displays(alice, cell.id))
    assert kinds(
        alice, python.run("python3 -c 'import pylab; pylab.plot([1]); pylab.show()'", "bash", timeout="60 s")
    ) == [image]


def test_jupyters_methods(python, alice):
    cell = python.run(RICH + "Rich()")
    assert displays(alice, cell.id) == [
        {
            "text/plain": b"rich",
            "application/vnd.x+json": b"[1]",
            "text/html": b"<script>1</script>",
            "image/svg+xml": b"<svg/>",
            "image/png": PNG,
            "application/json": json.dumps({"a": [1]}).encode(),
        }
    ]
    assert (cell.status, "_repr_latex_ failed" in cell.stderr) == ("succeeded", True)
    cell = python.run(
        "display({ _repr_html_: () => '<i>' }); ({ [Symbol.for('Jupyter.display')]: () => ({ 'image/png': 'iVBORw==' }) })",
        "js",
    )
    assert kinds(alice, cell) == [["text/html"], ["image/png"]]


def test_a_plain_run_shows_its_plots_and_saves_them_as_before(alice):
    source = """
import matplotlib; matplotlib.use('Agg')
import matplotlib.pyplot as plt, PIL.Image
plt.plot([1, 2]); plt.savefig('before.png'); plt.show(); plt.savefig('after.png')
plt.plot([3]); plt.savefig('only saved.png')
plt.figure(); plt.plot([4])
PIL.Image.new('L', (1, 1)).show()
"""
    run = alice.run("python", source, timeout="60 s")
    assert (kinds(alice, run), run.stderr, run.stdout) == ([["image/png"]] * 3, "", "")
    files = dict(alice.rows("select path, content from runmoat.files(%s)", run.id))
    assert files["before.png"] == files["after.png"] != files["only saved.png"]
    stopped = alice.run(
        "python", RICH + "from runmoat_displays import display; display(Rich())\nwhile True: pass", timeout="1 s"
    )
    assert (stopped.status, len(displays(alice, stopped.id))) == ("timed_out", 1)
    assert "NameError" in alice.run("python", "display").stderr


def test_displays_have_a_format_and_limits(db, bob):
    user = db.user(output_bytes=20000)
    good = r"printf 'text/plain 2 image/x-a 1\nhi!' >>/build/displays"
    assert displays(user, user.run("bash", good).id) == [{"text/plain": b"hi", "image/x-a": b"!"}]
    with Session(user, "bash") as session:
        for bad in [
            "text/plain 9\\nshort",
            "text 1\\nx",
            "text/<b> 1\\nx",
            "text/plain -1\\n",
            "text/plain\\n",
            "\\0\\n",
            "text/plain 30000\\n%30000s",
        ]:
            for run in user.run("bash", (source := f"{good}; printf '{bad}' >>/build/displays")), session.run(source):
                assert (run.status, run.reason_code, len(displays(user, run.id))) == (
                    "succeeded",
                    "displays_refused",
                    1,
                ), bad
        many = session.run("for n in range(1001): display(n)", "python")
        assert (many.reason_code, len(displays(user, many.id))) == ("displays_refused", 1000)
        assert session.value("1", "python") == "1"
