"""A network namespace that joins guests to each other and to the test's own servers. It has no way out."""

import ctypes
import http.server
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.stack import wait_until

HUB = "10.84.0.1"


class Network:
    def __init__(self):
        self.holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        self.namespace = f"/proc/{self.holder.pid}/ns/net"
        self.servers, self.count = [], 0
        wait_until(lambda: os.readlink(self.namespace) != os.readlink("/proc/self/ns/net"), "it has a namespace")
        self.run(f"ip link set lo up; ip address add {HUB} dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward")

    def run(self, script):
        subprocess.run(["nsenter", f"--net={self.namespace}", "sh", "-ec", script], check=True)

    def attach(self, guest):
        self.count += 1
        link, gateway, guest.address = f"v{self.count}", f"10.84.{self.count}.1", f"10.84.{self.count}.2"
        self.run(f"ip link add {link} up type veth peer name eth0 netns {guest.pid}")
        self.run(f"ip address add {gateway}/24 dev {link}")
        for words in (
            f"address add {guest.address}/24 dev eth0",
            "link set eth0 up",
            f"route add default via {gateway}",
        ):
            guest.ip(words)
        return guest

    def serve(self, answer, port, address=HUB, tls=None):
        """answer(request, body) returns a status and bytes, or a status and a file's path."""

        def listen():  # a socket stays in the namespace where it was made, so only this thread goes there
            with open(self.namespace) as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return socket.create_server((address, port))

        self.run(f"ip address replace {address} dev lo")
        with ThreadPoolExecutor(1) as thread:
            listener = thread.submit(listen).result()
        server = http.server.ThreadingHTTPServer((address, port), Handler, bind_and_activate=False)
        server.socket.close()
        server.socket = tls.wrap_socket(listener, server_side=True) if tls else listener
        server.answer = answer
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.servers.append(server)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for server in self.servers:
            server.shutdown()
            server.server_close()
        self.holder.communicate()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, content = self.server.answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(status)
        self.send_header("Content-Length", len(content) if isinstance(content, bytes) else content.stat().st_size)
        self.end_headers()
        if isinstance(content, bytes):
            self.wfile.write(content)
        else:
            with content.open("rb") as file:
                self.connection.sendfile(file)

    do_PUT = do_POST = do_GET

    def log_message(self, *arguments):
        pass
