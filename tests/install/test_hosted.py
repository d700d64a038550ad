"""init on hosted services, through a stand-in for each."""

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.support.hosted import NEON_REFUSAL, Front
from tests.support.servers import ask

# Only 127.0.0.1 counts as this host's own, so this address stands for a server on the network.
ELSEWHERE = "127.0.0.2"


@pytest.fixture
def state(app_server):
    return app_server.folder / "state"


@pytest.fixture
def init(stack, app_server, state):
    def call(front, check=True, **options):
        url = make_conninfo(app_server.url, **front.place | options)
        return stack.cli("init", "--database-url", url, state_dir=state, check=check)

    return call


def logins(state):
    return {path.stem: path.read_text().strip() for path in state.glob("*.url") if path.stem != "admin"}


@pytest.mark.parametrize(
    ("front", "options"),
    [({}, {}), ({"tls": True, "address": ELSEWHERE}, {"sslmode": "require"})],
    ids=["on this host", "over TLS with channel binding"],
)
def test_a_server_that_demands_plain_passwords_gets_them_and_logs_none(app_server, init, state, front, options):
    app_server.as_superuser("alter role owner set log_statement = 'all'")
    with Front(app_server, refusal=NEON_REFUSAL, **front) as neon:
        init(neon, **options)
        assert ask(logins(state)["user"], "select runmoat.submit('bash', 'true')")
    log = app_server.log.read_text()
    assert "copy pg_temp.new_login" in log and len(logins(state)) == 8
    assert [name for name, url in logins(state).items() if conninfo_to_dict(url)["password"] in log] == []


@pytest.mark.parametrize(
    ("front", "said"),
    [
        ({"refusal": NEON_REFUSAL, "address": ELSEWHERE}, "this connection is not safe"),
        ({"refusal": "no new roles today"}, "no new roles today"),
    ],
)
def test_no_plain_password_goes_over_an_open_link_or_after_another_error(app_server, init, state, front, said):
    app_server.as_superuser("alter role owner set log_statement = 'all'")
    with Front(app_server, **front) as service:
        assert said in init(service, check=False).err
    assert "new_login" not in app_server.log.read_text() and logins(state) == {}


@pytest.mark.parametrize("suffix", [".abcdefghijklmnopqrst", "@server"])
def test_a_poolers_suffix_goes_on_each_login_and_in_no_role(stack, app_server, init, state, suffix):
    with Front(app_server, suffix=suffix) as pooler:
        init(pooler)
        first = logins(state)
        assert conninfo_to_dict(first["user"])["user"] == f"runmoat_local{suffix}"
        init(pooler)
        assert logins(state) == first
        try:
            stack.cli("up", state_dir=state, pool_size=0)
            assert stack.cli("run", "-l", "bash", input="echo pooled", state_dir=state).out == "pooled\n"
        finally:
            stack.cli("down", state_dir=state)
        ask(app_server.url, "create role newcomer login password 'secret'")
        newcomer = make_conninfo(first["user"], user=f"newcomer{suffix}", password="secret")
        assert "grant runmoat_user to newcomer;" in stack.cli("list", database_url=newcomer, check=False).err

    stack.cli("init", "--database-url", app_server.url, state_dir=state)
    assert ask(logins(state)["user"], "select current_user, count(*) from runmoat.runs") == [("runmoat_local", 1)]
