"""Nightly verification tells someone when it fails."""

import http.server
import json
import threading

import pytest


@pytest.fixture
def webhook():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_fault_and_an_unfinished_check_are_sent_and_a_clean_one_is_not(stack, own_db, webhook):
    notary = own_db.start_notary()
    notary.settle()
    notary.verify(webhook_url=webhook.url)
    assert webhook.received == []

    (notary.anchors / "forged.checkpoint").write_text("not a checkpoint")
    report = notary.verify(webhook_url=webhook.url)
    (message,) = webhook.received
    assert (message["event"], message["detail"]) == ("audit.faults", report)
    assert report["faults"][0]["fault"] in message["text"]

    done = stack.cli("audit", "verify", "--key", "/missing", webhook_url=webhook.url, check=False)
    assert (done.returncode, webhook.received[1]["event"]) == (2, "audit.unfinished")
    assert webhook.received[1]["text"] in done.err
