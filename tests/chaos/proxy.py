"""A TCP proxy in front of PostgreSQL, which loses or delays chosen messages."""

import collections
import contextlib
import re
import select
import socket
import threading

from psycopg.conninfo import make_conninfo

from tests.chaos.network import ROUTER

READY_FOR_QUERY = b"Z\0\0\0\5"


class Trap:
    """Catches the first request that matches, and whose reply does."""

    def __init__(self, request, reply=b"", delay=False):
        self.request, self.reply, self.delay = re.compile(request, re.DOTALL), re.compile(reply), delay
        self.caught, self.released, self.answered = threading.Event(), threading.Event(), threading.Event()
        self.answer = None


class Proxy:
    def __init__(self, address):
        self.address = address
        self.listener = socket.create_server((ROUTER, 0))
        self.trap = None
        self.refusing = False
        self.refused = 0
        self.calls = collections.Counter()
        threading.Thread(target=self.accept, daemon=True).start()

    def url(self, url):
        return make_conninfo(url, host=ROUTER, port=self.listener.getsockname()[1])

    def lose_reply(self, request, reply=b""):
        """The server commits, and the client sees its connection close."""
        self.trap = Trap(request, reply)
        return self.trap

    def delay(self, request):
        """The server gets the request once the trap is released, even if its sender has died."""
        self.trap = Trap(request, delay=True)
        return self.trap

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, client):
        with client, contextlib.suppress(OSError):
            if self.refusing:
                self.refused += 1
                return
            with socket.create_connection((self.address, 5432)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while not self.refusing:
                    readable = select.select([client, server], [], [], 0.1)[0]
                    if server in readable:
                        client.sendall(receive(server))
                    if client in readable and not self.forward(receive(client), client, server):
                        return

    def forward(self, request, client, server):
        """Returns whether the connection goes on."""
        self.calls.update(name.decode() for name in re.findall(rb"runmoat_worker\.(\w+)\(", request))
        trap = self.trap
        if not trap or trap.caught.is_set() or not trap.request.search(request):
            server.sendall(request)
            return True
        if trap.delay:
            trap.caught.set()
            trap.released.wait()
        server.sendall(request)
        reply = b""
        while READY_FOR_QUERY not in reply:
            readable = select.select([server] if trap.delay else [client, server], [], [])[0]
            if client in readable:
                server.sendall(receive(client))
            if server in readable:
                reply += receive(server)
        if not trap.reply.search(reply):
            client.sendall(reply)
            return True
        trap.answer = reply
        trap.caught.set()
        trap.answered.set()
        return False

    def close(self):
        self.refusing = True
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


def receive(end):
    if not (data := end.recv(1 << 20)):
        raise ConnectionResetError
    return data
