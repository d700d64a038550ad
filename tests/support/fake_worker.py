"""Starts a launcher as a worker does, and then says anything to it. It mirrors worker/common/launch_protocol.h."""

import ctypes
import os
import pwd
import shutil
import socket
import subprocess
import uuid
from ctypes import c_char, c_int32, c_int64, c_ubyte, c_uint32, c_uint64
from pathlib import Path

from tests.support.stack import BINARY, IMAGE

LAUNCHER = Path(BINARY).resolve().parents[1] / "libexec/runmoat/runmoat-launcher"
OPEN_IMAGE, START_CONTAINER, START_SANDBOX, ADOPT, LIMIT, LISTEN, ADD_LAYERS = range(7)
SET_DEADLINE, SET_WEIGHT, LOWER_OOM_SCORE, REMOVE, CLOSE_IMAGE = range(7, 12)
RUNTIMES = ["crun", "runc", "runsc", "docker"]
FOR_PIP, FOR_NPM, FOR_PROGRAM, FOR_SPAWNER, FOR_TEMPLATE = range(5)
FIRST_HOST_ID = 1_700_000_000


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Limits = structure(memory_mb=c_int64, cpu_millicores=c_int64, tasks=c_int64)
Ceilings = structure(limits=Limits, workspace_mb=c_int64, tmp_mb=c_int64)
Settings = structure(
    **{"worker_id": c_char * 40, "worker_uid": c_uint32, "worker_gid": c_uint32, "runtime": c_uint32},
    **dict.fromkeys(["runtime_path", "run_dir", "image", "layer_dir"], c_char * 4096),
    installer_hosts=c_char * 8192 * 2,
    **dict.fromkeys(["first_host_id", "memory_total_mb", "longest_ms"], c_int64),
    **{"start_limits": Limits, "program": Ceilings, "installer": Ceilings},
)
Request = structure(
    **{"kind": c_uint32, "purpose": c_uint32, "id": c_uint64, "image": c_uint64, "spawner": c_uint64},
    **{"template": c_uint64, "limits": Limits},
    **dict.fromkeys(["workspace_mb", "tmp_mb", "timeout_ms"], c_int64),
    **{"layers": c_uint32, "pid": c_int32, "address": c_uint32, "port": c_uint32},
    **{"weight": c_uint32, "oom_score": c_uint32},
    **{"layer_keys": c_ubyte * 32 * 2, "run_id": c_ubyte * 16},
)
Reply = structure(image=c_uint64, number=c_int32, message=c_char * 500, hint=c_char * 256)
CEILINGS = Ceilings(Limits(256, 1000, 64), 16, 8)


class FakeWorker:
    def __init__(self, layer_dir, runtime="crun"):
        self.id, self.layer_dir, self.last_id, self.fds = uuid.uuid4(), layer_dir, 0, []
        self.socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(40)
        with theirs:
            command = ["unshare", "-m", "sh", "-c", 'exec "$0" 3<&0 </dev/null', LAUNCHER]
            self.launcher = subprocess.Popen(command, stdin=theirs, env={"PATH": os.environ["PATH"]})
        user = pwd.getpwnam("runmoat-worker")
        settings = Settings(str(self.id).encode(), user.pw_uid, user.pw_gid, RUNTIMES.index(runtime))
        settings.runtime_path, settings.run_dir = os.fsencode(shutil.which(runtime) or ""), b"/run/runmoat"
        settings.image, settings.layer_dir = bytes(IMAGE), bytes(layer_dir)
        settings.first_host_id, settings.memory_total_mb, settings.longest_ms = FIRST_HOST_ID, 512, 100_000
        settings.start_limits, settings.program, settings.installer = CEILINGS.limits, CEILINGS, CEILINGS
        settings.installer_hosts[FOR_PIP].value = b"127.0.0.1 localhost\n"
        self.socket.send(settings)
        if refusal := self.receive().message:
            self.close()
            raise AssertionError(refusal)
        self.image = self.ask(OPEN_IMAGE).image

    def receive(self):
        data, fds, *_ = socket.recv_fds(self.socket, ctypes.sizeof(Reply), 8)
        self.fds += fds
        reply = Reply.from_buffer_copy(data)
        reply.fds = fds
        return reply

    def tell(self, kind, **members):
        self.socket.send(Request(kind=kind, **members))

    def ask(self, kind, **members):
        self.tell(kind, **members)
        return self.receive()

    def start(self, kind=START_CONTAINER, **members):
        """The reply also has the launch's id."""
        self.last_id += 1
        usual = {"id": self.last_id, "image": self.image, "purpose": FOR_PROGRAM, "workspace_mb": 1, "tmp_mb": 1}
        reply = self.ask(kind, **usual | members)
        reply.id = self.last_id
        return reply

    def close(self):
        self.socket.close()
        self.launcher.wait(40)
        while self.fds:
            os.close(self.fds.pop())
