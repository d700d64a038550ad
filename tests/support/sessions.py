"""A session, through SQL."""

import psycopg
import pytest

from tests.support.stack import TYPES, wait_until


class Session:
    def __init__(self, user, language="python", **named):
        names = "".join(f", {name} => %s" + (f"::{TYPES[name]}" if name in TYPES else "") for name in named)
        self.user, self.language = user, language
        self.id = user.value(f"select runmoat.open_session(%s{names})", language, *named.values())

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def submit(self, source, language=None, **named):
        return self.user.submit(language or self.language, source, session=self.id, **named)

    def start(self, source, language=None, **named):
        return self.user.start(source, language or self.language, session=self.id, **named)

    def run(self, source, language=None, **named):
        return self.user.wait(self.submit(source, language, **named))

    def output(self, source, language=None, **named):
        return self.user.output(language or self.language, source, session=self.id, **named)

    def value(self, source, language=None, **named):
        """The text of the last thing that a cell shows, or None. The cell has to succeed."""
        cell = self.run(source, language, **named)
        assert (cell.status, cell.reason) == ("succeeded", None), cell.stderr
        return ([None] + [forms["text/plain"].decode() for forms in displays(self.user, cell.id)])[-1]

    def put(self, path, content):
        return self.user.wait(self.user.value("select runmoat.put_file(%s, %s, %s)", self.id, path, content))

    def files(self, run_id=None):
        return dict(self.user.rows("select path, content from runmoat.files(%s)", run_id or self.id))

    def get(self):
        return self.user.get(self.id)

    def wait_until_running(self):
        wait_until(lambda: self.get().status == "running", "the session starts")

    def close(self):
        self.user.rows("select runmoat.close(%s)", self.id)
        return self.user.wait(self.id)


def displays(user, run_id):
    """For each display in order, its data by media type."""
    shown = {}
    for row in user.rows("select * from runmoat.displays(%s)", run_id):
        shown.setdefault(row.number, {})[row.media_type] = row.data
    assert list(shown) == list(range(1, len(shown) + 1))
    return list(shown.values())


def refusal(action, *arguments, **named):
    """The reason code of the error that it raises."""
    with pytest.raises(psycopg.Error) as raised:
        action(*arguments, **named)
    assert raised.value.diag.message_hint
    return raised.value.diag.constraint_name
