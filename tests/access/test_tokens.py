"""Delegated runs: an outside agent holds only a token."""

import concurrent.futures
import json

import jwt
import pytest

from tests.support.api import Api
from tests.support.stack import wait_until

TRUE = {"language": "bash", "source": "true"}


def delegate(api, **narrowed):
    opened = api.post("/v1/tokens", **narrowed)
    return opened["run_id"], Api(api.url, opened["token"])


def test_an_agent_executes_and_its_owner_sees_it_all(stack, api, alice, tmp_path):
    run_id, agent = delegate(api, languages=["py", "bash"], max_executions=3)
    failed = agent.post(
        "/v1/execute", language="python", source="open('kept', 'w').write('a')\nprint('x' * 99999)\n1/0"
    )
    assert (failed["status"], failed["exit_code"], failed["diagnostics"][0]["line"]) == ("failed", 1, 3)
    assert (failed["truncated"], len(failed["stdout"]) < 8100, failed["remaining"]["executions"]) == (True, True, 2)
    second = agent.post("/v1/execute", language="bash", source="cat kept", files_from=run_id)
    assert (second["stdout"], second["execution"], second["remaining"]["run_ms"] < 600000) == ("a", 2, True)
    assert "Its token allows bash, python, in at most 3 executions" in agent.get("/v1/token")["policy"]
    assert api.get(f"/v1/runs/{run_id}/policy")["text"] == alice.value("select runmoat.explain_policy(%s)", run_id)
    assert (alice.get(run_id).kind, alice.get(run_id).status) == ("delegated", "running")

    renewed = Api(api.url, api.post(f"/v1/runs/{run_id}/renew")["token"])
    assert renewed.get("/v1/token")["remaining"]["executions"] == 1
    assert api.post(f"/v1/runs/{run_id}/close")["changed"]
    assert [holder.status("POST", "/v1/execute", TRUE) for holder in (agent, renewed)] == [401, 401]
    run = alice.wait(run_id)
    assert (run.status, run.stdout, api.status("POST", f"/v1/runs/{run_id}/renew")) == ("succeeded", "a", 409)
    (tmp_path / "receipt").write_bytes(stack.cli("audit", "receipt", run_id, database_url=alice.url).stdout)
    (tmp_path / "source").write_text("cat kept")
    checked = stack.json("audit", "check", tmp_path / "receipt", "--source", tmp_path / "source")
    assert "bash" in json.dumps(checked)


def test_refusals_are_audited(api, alice, bob):
    run_id, agent = delegate(api, languages=["bash"], max_executions=1)
    assert agent.status("POST", "/v1/execute", {"language": "python", "source": "1"}) == 403
    assert agent.status("POST", "/v1/execute", TRUE | {"files_from": str(alice.run("bash", "true").id)}) == 400
    assert [agent.status("POST", "/v1/execute", TRUE) for _ in range(2)] == [200, 429]
    codes = [event.detail["code"] for event in alice.events(run_id) if event.kind == "execution.refused"]
    assert codes == ["insufficient_privilege", "invalid_parameter_value", "configuration_limit_exceeded"]


def test_a_token_is_never_wider_than_the_policy(api, db):
    owner = Api.of(api.url, db.user(languages=["bash"]))
    asked = [{"languages": ["python"]}, {"max_executions": 11}, {"languages": []}, {"max_executions": 0}]
    assert [owner.status("POST", "/v1/tokens", body) for body in asked] == [403, 403, 400, 400]


def test_the_budget_is_exact_under_parallel_requests(api, alice):
    run_id, agent = delegate(api, max_executions=5)
    with concurrent.futures.ThreadPoolExecutor(24) as threads:
        statuses = list(threads.map(lambda _: agent.status("POST", "/v1/execute", TRUE), range(24)))
    assert sorted(statuses) == [200] * 5 + [429] * 19
    assert alice.value("select count(*) from runmoat.executions where run_id = %s", run_id) == 5


def test_the_time_budget_bounds_each_timeout(api, db):
    _, agent = delegate(Api.of(api.url, db.user(max_run_ms=700)))
    assert agent.status("POST", "/v1/execute", TRUE | {"timeout_ms": 701}) == 429
    assert agent.post("/v1/execute", language="bash", source="sleep 9")["status"] == "timed_out"
    assert agent.status("POST", "/v1/execute", TRUE) == 429


def test_a_token_that_is_not_ours_for_this_gets_401(api, db, alice):
    run_id, agent = delegate(api)
    key, ticket_key = db.internals.token_key(), db.internals.ticket_key()
    claims = jwt.decode(agent.secret, key, ["HS256"], audience="runmoat-execute", issuer="runmoat")
    assert (claims["scope"], claims["run"]) == ("sandbox:execute", run_id)
    assert Api(api.url, jwt.encode(claims, key)).status("GET", "/v1/token") == 200
    bad = [
        jwt.encode(claims, b"k" * 32),
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, ticket_key),
        jwt.encode(claims | {"exp": 1}, key),
        jwt.encode(claims | {"aud": "runmoat-worker"}, key),
        jwt.encode(claims | {"scope": "admin"}, key),
        jwt.encode(claims | {"run": delegate(api)[0]}, key),
        agent.secret[:-2],
        api.secret,
    ]
    assert [Api(api.url, token).status("POST", "/v1/execute", TRUE) for token in bad] == [401] * len(bad)
    assert [agent.status(*route) for route in [("GET", f"/v1/runs/{run_id}"), ("POST", "/v1/tokens")]] == [401, 401]
    alice.rows("select set_config('runmoat.secret', %s, false)", agent.secret)
    assert alice.value("select status from runmoat.request('GET', '/v1/token')") == 403


def test_expiry_closes_the_run(api, db):
    user = db.user(token_life_ms=2000)
    run_id, agent = delegate(Api.of(api.url, user))
    assert agent.post("/v1/execute", language="bash", source="sleep 3.5; echo late")["stdout"] == "late\n"
    run = user.wait(run_id)
    assert (run.status, run.reason, agent.status("POST", "/v1/execute", TRUE)) == (
        "succeeded",
        "Its token expired.",
        401,
    )


def test_cancelling_stops_what_runs_and_what_waits(api, alice):
    run_id, agent = delegate(api)
    with concurrent.futures.ThreadPoolExecutor(3) as threads:
        calls = [threads.submit(agent.post, "/v1/execute", language="bash", source="sleep 9") for _ in range(3)]
        wait_until(lambda: len(api.get(f"/v1/runs/{run_id}/executions")) == 3, "all are admitted")
        api.post(f"/v1/runs/{run_id}/cancel")
        assert [call.result()["status"] for call in calls] == ["cancelled"] * 3
    assert alice.wait(run_id).status == "cancelled"


def test_rotating_the_key_keeps_tokens_unless_asked(own_db):
    _, agent = delegate(Api.of(own_db.start_bridge().url, own_db.user()))
    for revoke, status in [(False, 200), (True, 401)]:
        own_db.owner.rows("select runmoat.rotate_token_key(%s)", revoke)
        assert agent.status("GET", "/v1/token") == status


@pytest.mark.parametrize(
    "tampering",
    [
        lambda internals, run: internals.replace_source(run, "other", execution=1),
        lambda internals, run: internals.replace_output(run, b"other", execution=1),
        lambda internals, run: internals.replace_exit_code(run, 9, execution=1),
        lambda internals, run: internals.replace_status(run, "failed"),
        lambda internals, run: internals.show_execution_as_result(run, execution=1),
    ],
    ids=["source", "output", "result", "status", "which"],
)
def test_every_execution_is_evidence(own_db, tampering):
    own_db.start_worker()
    notary, user = own_db.start_notary(), own_db.user()
    run_id, agent = delegate(Api.of(own_db.start_bridge().url, user))
    for n in range(2):
        agent.post("/v1/execute", language="bash", source=f"echo {n} | tee made")
    user.rows("select runmoat.close(%s)", run_id)
    user.wait(run_id)
    notary.settle()
    assert (notary.verify()["faults"], user.rows("select * from runmoat.verify_audit()")) == ([], [])
    tampering(own_db.internals, run_id)
    assert notary.verify()["faults"] and user.rows("select * from runmoat.verify_audit()")
