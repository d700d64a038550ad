"""A private Docker daemon that can build: its loopback has a registry with one image, and a proxy for Debian's mirror.

The daemon keeps its own network namespace, since in the host's it would remove the bridge of the host's own Docker.
"""

import ctypes
import gzip
import hashlib
import http.server
import io
import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from tests.support.dockerd import PROGRAMS, Dockerd

MEDIA = "application/vnd.docker."
MANIFEST = MEDIA + "distribution.manifest.v2+json"


def sha256(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def listen_in_network_of(pid):
    """A socket stays in the namespace where it was made, so only a short-lived thread has to go there."""

    def listen():
        with open(f"/proc/{pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return socket.create_server(("127.0.0.1", 0))

    assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")
    subprocess.run(["nsenter", "-n", "-t", str(pid), "ip", "link", "set", "lo", "up"], check=True)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(listen).result()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if urlsplit(self.path).netloc in self.server.mirrors:
            self.relay()
        elif (page := self.server.pages.get(self.path)) is not None:
            self.answer(200, {"Content-Type": MANIFEST, "Content-Length": len(page)}, io.BytesIO(page))
        else:
            self.send_error(404)

    def relay(self):
        try:
            reply = urllib.request.urlopen(self.path, timeout=120)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            kept = {name: reply.headers[name] for name in ("Content-Length", "Last-Modified") if name in reply.headers}
            self.answer(reply.status, kept, reply)

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        shutil.copyfileobj(body, self.wfile)

    def log_message(self, *arguments):
        pass


class Builder(Dockerd):
    def __init__(self):
        super().__init__(remap=False)  # under userns-remap, a build step cannot share the daemon's network
        self.server = None

    def serve(self, root_tar):
        """Publishes a Debian root as an image, and opens the way to its mirrors. Returns its name, pinned by digest."""
        with tarfile.open(fileobj=io.BytesIO(root_tar)) as root:
            sources = root.extractfile("./etc/apt/sources.list").read().decode()
        self.server = http.server.ThreadingHTTPServer(None, Handler, bind_and_activate=False)
        self.server.socket.close()
        self.server.socket = listen_in_network_of(self.process.pid)
        self.server.mirrors = set(re.findall(r"http://([^/\s]+)", sources))
        self.server.pages = {"/v2/": b"{}"}
        self.address = "{}:{}".format(*self.server.socket.getsockname())
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return f"{self.address}/debian:13-slim@{self.publish(root_tar)}"

    def publish(self, root_tar):
        def add(kind, media_type, content):
            self.server.pages[f"/v2/debian/{kind}/{sha256(content)}"] = content
            return {"mediaType": media_type, "size": len(content), "digest": sha256(content)}

        layers = {"type": "layers", "diff_ids": [sha256(root_tar)]}
        settings = {"architecture": self.call("GET", "/version")["Arch"], "os": "linux", "config": {}, "rootfs": layers}
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": add("blobs", MEDIA + "container.image.v1+json", json.dumps(settings).encode()),
            "layers": [add("blobs", MEDIA + "image.rootfs.diff.tar.gzip", gzip.compress(root_tar, 1))],
        }
        return add("manifests", MANIFEST, json.dumps(manifest).encode())["digest"]

    def __exit__(self, *failure):
        if self.server:
            self.server.shutdown()
            self.server.server_close()
        super().__exit__(*failure)


def docker(daemon, *words, **options):
    """Runs the client, with the classic builder and none of the user's settings."""
    done = subprocess.run(
        [PROGRAMS / "usr/bin/docker", "--host", f"unix://{daemon.socket}", *map(str, words)],
        env={"DOCKER_BUILDKIT": "0", "DOCKER_CONFIG": str(daemon.folder / "client")},
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()
