"""One viewer, whatever it sends or leaves open, stalls only itself."""

import concurrent.futures
import contextlib
import select
import socket
import time

import pytest

from tests.dashboard.site import WRITE, Dashboard, redeem, sign_in, stranger
from tests.support.stack import wait_until

CONNECTIONS_EACH, REQUESTS_EACH = 3, 6
BLOCKED = """
    select pid from pg_stat_activity join pg_locks using (pid)
     where application_name = 'runmoat dashboard' and datname = current_database() and not granted
"""


@pytest.fixture
def dashboard(own_db):
    return Dashboard(own_db)


def begin(browser, request, *headers, times=1):
    """Sends a request's head, and returns the socket without reading from it."""
    connection = socket.socket()
    connection.settimeout(20)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect((browser.base_url.host, browser.base_url.port))
    cookies = [f"Cookie: {name}={value}" for name, value in browser.cookies.items()]
    lines = [f"{request} HTTP/1.1", "Host: x", f"{WRITE}: {browser.headers[WRITE]}", *cookies, *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode() * times)
    return connection


def status_of(connection):
    return int(connection.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)[9:])


def test_a_body_is_refused_before_it_is_sent(dashboard, own_db):
    viewer, nobody, signed_out = sign_in(dashboard, own_db.user()), stranger(dashboard), stranger(dashboard)
    ended = sign_in(dashboard, own_db.user())
    signed_out.cookies.update(ended.cookies)
    ended.delete("/api/session")
    for browser, request, header, status in [
        (nobody, "POST /api/v1/runs", "Content-Length: 2", 401),
        (signed_out, "POST /api/v1/runs", "Transfer-Encoding: chunked", 401),
        (viewer, "POST /api/v1/runs", f"Content-Length: {(8 << 20) + 1}", 413),
        (nobody, "POST /api/session/link", "Content-Length: 20000", 413),
        (nobody, "POST /api/session/other", "Transfer-Encoding: chunked", 411),
        (nobody, "POST /sign-in", "Content-Length: 1000000", 413),
        (viewer, "POST /api/../runs", "Content-Length: 1000000", 413),
    ]:
        with begin(browser, request, header) as connection:
            assert (request, status_of(connection)) == (request, status)


def test_blocked_requests_take_only_their_principals_connections(dashboard, own_db):
    greedy, other = own_db.user(), sign_in(dashboard, own_db.user())
    browsers = [sign_in(dashboard, greedy) for _ in range(10)]
    job = {"language": "bash", "source": "true", "idempotency_key": "held"}

    def submit(number):
        claim = {"x-runmoat-principal": str(number)}
        return browsers[number].post("/api/v1/runs", json=job, headers=claim)

    with concurrent.futures.ThreadPoolExecutor(10) as threads, greedy.connection.transaction():
        greedy.submit(job["language"], job["source"], idempotency_key="held")
        answers = threads.map(submit, range(10))
        wait_until(lambda: len(own_db.owner.rows(BLOCKED)) >= CONNECTIONS_EACH, "its requests are blocked")
        assert [other.get(path).status_code for path in ("/api/v1/runs", "/runs")] == [200, 200]
        assert sign_in(dashboard, own_db.user()).get("/api/v1/me").status_code == 200
        assert len(own_db.owner.rows(BLOCKED)) == CONNECTIONS_EACH
    assert {answer.is_success for answer in answers} == {True}


def test_unread_answers_take_only_their_principals_turns_until_it_hangs_up(dashboard, own_db):
    greedy, other = own_db.user(), sign_in(dashboard, own_db.user())
    own_db.start_worker()
    run_id = greedy.run("bash", "head -c 8000000 /dev/zero").id
    browsers, download = [sign_in(dashboard, greedy) for _ in range(10)], f"GET /api/dashboard/output?run={run_id}"
    with contextlib.ExitStack() as stack:
        unread = [stack.enter_context(begin(browser, download, times=2)) for browser in browsers]

        def answered():
            return select.select(unread, [], [], 0)[0]

        wait_until(lambda: len(answered()) >= REQUESTS_EACH, "its share is answered")
        assert other.get("/runs").status_code == 200
        refused = browsers[0].get("/api/v1/me")
        assert refused.status_code == 429 and "too many of your requests" in refused.text
        assert sorted(map(status_of, answered())) == [200] * REQUESTS_EACH + [429] * (10 - REQUESTS_EACH)
    with contextlib.ExitStack() as stack:
        again = [stack.enter_context(begin(browsers[0], download)) for _ in range(REQUESTS_EACH)]
        assert [status_of(connection) for connection in again] == [200] * REQUESTS_EACH


def test_abandoned_requests_give_their_turns_back(dashboard, own_db):
    browser = sign_in(dashboard, own_db.user())
    for pause_s in [0, 0.002, 0.02] * REQUESTS_EACH:
        for request in (["GET /runs"], ["GET /api/v1/me"], ["POST /api/v1/runs", "Content-Length: 100"]):
            with begin(browser, *request):
                time.sleep(pause_s)
    assert browser.get("/api/v1/me").status_code == 200


def test_signing_in_and_out_give_up_on_a_lock(dashboard, own_db):
    user = own_db.user()
    browser = sign_in(dashboard, user)
    with concurrent.futures.ThreadPoolExecutor() as threads, own_db.owner.connection.transaction():
        own_db.owner.rows("lock table runmoat.keys in share mode")  # this locks the tables behind the view too
        asked = [threads.submit(redeem, dashboard, user, stranger(dashboard))]
        asked.append(threads.submit(browser.delete, "/api/session"))
        answers = [each.result() for each in asked]
    assert [(answer.status_code, "holds a lock" in answer.text) for answer in answers] == [(503, True)] * 2
