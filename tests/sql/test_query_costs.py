"""Queries read what their results need, however long the history. This counts pages, and times nothing."""

import contextlib

import pytest
from psycopg.errors import InvalidParameterValue

from tests.support.internals import Internals
from tests.support.queries import QUERIES, pages_read, with_history


@pytest.fixture(scope="module")
def histories(stack):
    """A short and a ten times longer one: the database, the user who made it, and the queries' parameters."""
    with contextlib.closing(stack.new_database()) as short, contextlib.closing(stack.new_database()) as long:
        yield [(short, *with_history(short, 3000)), (long, *with_history(long, 30000))]


@pytest.mark.parametrize("reader", ["its owner", "an auditor"])
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_ten_times_the_history_is_not_twice_the_pages(histories, query, reader):
    few, many = (
        pages_read(user if reader == "its owner" else db.owner, query, params) for db, user, params in histories
    )
    assert 0 < many <= 2 * few


def test_a_principals_newest_runs_are_found_behind_any_number_of_anothers(histories):
    db, _, _ = histories[1]
    quiet = db.user()
    run_id = quiet.submit("bash", "true")
    Internals(db.owner).backdate_submission(run_id, "1 day")
    assert pages_read(quiet, QUERIES["the newest 20"], {}) < 100


def test_runs_with_gives_what_the_filter_on_the_view_does(own_db):
    alice, bob = own_db.user(), own_db.user()
    labels = [{}, {"a": 1}, {"a": 1.0, "b": "x"}, {"a": "1"}, {"a": [1, 2]}, {"a": {"b": None}}, {"a": {}}, {"é": []}]
    for user in (alice, bob):
        for each in labels:
            user.submit("bash", "true", labels=each)
    for reader in (alice, own_db.owner, own_db.user()):
        for wanted in [*labels, {"a": [2]}, {"none": 1}]:
            found = reader.rows("select * from runmoat.runs_with(%s) order by id", wanted)
            assert found == reader.rows("select * from runmoat.runs where labels @> %s order by id", wanted)
            if reader is alice:
                assert reader.value("select total from runmoat.progress(%s)", wanted) == len(found)
    with pytest.raises(InvalidParameterValue, match="JSON object"):
        alice.rows("select * from runmoat.runs_with('[]')")
