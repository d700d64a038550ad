"""docs/formats.md, written out again outside the database."""

import datetime
import hashlib
import re
import struct
import uuid

from tests.stack import ROOT

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def vector(name):
    """A fixed vector: the "name: value" lines of the block that follows its heading."""
    block = re.search(rf"^#+ {name}\n+```text\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.M | re.S)
    return {key: value.strip() for key, value in (line.split(":", 1) for line in block[1].splitlines())}


def sized(data):
    data = data.encode() if isinstance(data, str) else data
    return struct.pack(">I", len(data)) + data


def fields(*pairs):
    return b"".join(sized(name) + sized(value) for name, value in pairs)


def salted(salt, data):
    return hashlib.sha256(salt + (data.encode() if isinstance(data, str) else data)).hexdigest()


def microseconds(moment):
    return (moment - EPOCH) // datetime.timedelta(microseconds=1)


def event_hash(chain_id, number, at_us, kind, actor, body, previous_hash):
    head = sized("runmoat.event.1") + uuid.UUID(str(chain_id)).bytes + struct.pack(">qq", number, at_us)
    return hashlib.sha256(head + sized(kind) + sized(actor) + sized(body) + previous_hash).digest()
