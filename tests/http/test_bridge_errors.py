"""The errors that the bridge makes itself, without asking the database, each have a reason_code."""

import json
import uuid

from tests.support.api import Api


def codes(response):
    error = response.json()["error"]
    return response.status_code, error["code"], error["reason_code"]


def test_a_refused_request_has_a_reason_code(own_db):
    api = Api(own_db.start_bridge(bridge_body_mb=1).url)
    stream = f"/v1/runs/{uuid.uuid4()}/stream"
    upgrade = {"Upgrade": "websocket", "Sec-WebSocket-Key": "a", "Sec-WebSocket-Version": "13"}
    foreign = {"Origin": "https://other.example"}
    assert codes(api.send("GET", "/v1/me", headers=foreign)) == (403, "forbidden", "origin_not_allowed")
    assert codes(api.send("POST", "/v1/runs", b" " * (2 << 20))) == (413, "too_large", "body_too_large")
    assert codes(api.http.get("/v1/runs?a=%ff")) == (400, "bad_request", "malformed_request")
    assert codes(api.send("GET", stream)) == (400, "bad_request", "websocket_required")
    assert codes(api.send("GET", stream, headers=upgrade, cursor="x")) == (400, "bad_request", "bad_cursor")


def test_a_socket_with_no_credential_has_a_reason_code(api):
    with api.socket(uuid.uuid4(), by_header=False) as viewer:
        viewer.send("{")
        error = json.loads(viewer.recv())["error"]
    assert (error["code"], error["reason_code"]) == ("unauthorized", "credential_required")
