"""A worker's side of the database, with no containers."""

import json
import uuid

DETAILS = {
    "host": "test",
    "pid": 1,
    "version": "0",
    "engine": "none",
    "isolation": "container",
    "image": "none",
    "languages": ["python", "bash"],
    "slots": 1024,
    "ceilings": {},
    "decoys": {},
}


def report(claim, printed, **more):
    """printed is an offset and a length in the batch's blob."""
    return {"attempt": str(claim.attempt_id), "chunks": [{"number": 1, "stream": "stdout", "data": printed}], **more}


class BareWorker:
    def __init__(self, database, details=None):
        self.client = database.user("runmoat_worker")
        self.id = uuid.uuid4()
        self.client.rows("select runmoat_worker.register(%s, %s)", self.id, DETAILS | (details or {}))

    def claim(self, count):
        return self.client.rows("select * from runmoat_worker.claim(%s, %s)", self.id, count)

    def store(self, reports, blob=b""):
        self.client.rows("select runmoat_worker.store(%s, %s, %s)", self.id, json.dumps(reports), blob)

    def finish(self, claims, output=b"hello\n"):
        result = {"status": "succeeded", "exit_code": 0, "wall_ms": 1, "cpu_ms": 1, "peak_memory_bytes": 1}
        self.store([report(claim, [0, len(output)], result=result) for claim in claims], output)

    def announce(self):
        while self.client.value("select runmoat_worker.announce(%s)", self.id):
            pass

    def heartbeat(self, claims=()):
        held = [claim.attempt_id for claim in claims]
        return self.client.value("select runmoat_worker.heartbeat(%s, %s::uuid[], '{}')", self.id, held)
