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


class BareWorker:
    def __init__(self, database):
        self.client = database.user("runmoat_worker")
        self.id = uuid.uuid4()
        self.client.rows("select runmoat_worker.register(%s, %s)", self.id, DETAILS)

    def claim(self, count):
        return self.client.rows("select * from runmoat_worker.claim(%s, %s)", self.id, count)

    def finish(self, claims, output=b"hello\n"):
        chunks = [{"number": 1, "stream": "stdout", "data": [0, len(output)]}]
        result = {"status": "succeeded", "exit_code": 0, "wall_ms": 1, "cpu_ms": 1, "peak_memory_bytes": 1}
        reports = [{"attempt": str(claim.attempt_id), "chunks": chunks, "result": result} for claim in claims]
        self.client.rows("select runmoat_worker.store(%s, %s, %s)", self.id, json.dumps(reports), output)

    def heartbeat(self, claims=()):
        held = [claim.attempt_id for claim in claims]
        return self.client.value("select runmoat_worker.heartbeat(%s, %s::uuid[], '{}')", self.id, held)
