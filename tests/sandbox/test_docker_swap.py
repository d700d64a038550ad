"""The docker engine on a kernel that does not account for swap. A stand-in answers as Docker does there."""

import http.server
import json
import socketserver
import subprocess
import threading

import pytest

SWAP_WARNING = "Your kernel does not support swap limit capabilities or the cgroup is not mounted."
PIDS_WARNING = "Your kernel does not support PIDs limit capabilities or the cgroup is not mounted."
CREATED = "could not attach to it through Docker"  # the step after creating a container, which the stand-in lacks

# Swap belongs to the whole host, so the worker is only told how much there is.
SYSINFO = """
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>
int sysinfo(struct sysinfo *info) { long result = syscall(SYS_sysinfo, info); info->totalswap = SWAP; return result; }
"""


class Docker(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, answer = 404, {"message": "no such thing"}
        if self.path == "/version":
            status, answer = 200, {"ApiVersion": "1.44", "Version": "25.0.0"}
        elif self.path.endswith("/info"):
            status, answer = 200, {"SecurityOptions": ["name=userns"], "Runtimes": {"runc": {}}}
            answer["SwapLimit"] = self.server.limits_swap
        elif "/containers/create" in self.path:
            warns = body["HostConfig"].get("MemorySwap") != -1 and not self.server.limits_swap
            status, answer = 201, {"Id": "a" * 64, "Warnings": [SWAP_WARNING] * warns + self.server.warnings}
        elif "/containers/json" in self.path:
            status, answer = 200, []
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize(
    ("limits_swap", "swap_bytes", "warnings", "said"),
    [
        (False, 0, [], CREATED),
        (True, 1 << 30, [], CREATED),
        (False, 1 << 30, [], "the host has swap and Docker cannot limit it"),
        (False, 0, [PIDS_WARNING], f"Docker warned: {PIDS_WARNING}"),
    ],
)
def test_only_swap_that_could_be_used_or_another_warning_stops_a_worker(
    stack, own_db, tmp_path, limits_swap, swap_bytes, warnings, said
):
    library, socket = tmp_path / "sysinfo.so", stack.folder / "stand-in.sock"
    build = ["cc", "-shared", "-fPIC", f"-DSWAP={swap_bytes}", "-o", library, "-xc", "-"]
    subprocess.run(build, input=SYSINFO, text=True, check=True)
    with socketserver.ThreadingUnixStreamServer(str(socket), Docker) as server:
        socket.chmod(0o666)
        server.limits_swap, server.warnings = limits_swap, warnings
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        done = stack.cli(
            "worker",
            check=False,
            database_url=own_db.login("runmoat_worker"),
            engine="docker",
            runtime="runc",
            docker_socket=socket,
            LD_PRELOAD=library,
            ASAN_OPTIONS="verify_asan_link_order=0",
        )
        server.shutdown()
    socket.unlink()
    assert done.returncode == 1 and said in done.err
