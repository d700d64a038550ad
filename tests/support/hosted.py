"""A stand-in for what hosted services put in front of PostgreSQL. It relays to a server of tests/support/servers.py."""

import contextlib
import select
import socket
import socketserver
import ssl
import struct
import threading

SSL_REQUEST, GSS_REQUEST = struct.pack("!I", 80877103), struct.pack("!I", 80877104)
NEON_REFUSAL = (
    'Received HTTP code 400 from control plane: {"error":"Neon only supports being given plaintext passwords"}'
)


def read_exactly(connection, count):
    data = b""
    while len(data) < count:
        if not (part := connection.recv(count - len(data))):
            raise ConnectionResetError
        data += part
    return data


def read_body(connection):
    return read_exactly(connection, struct.unpack("!I", read_exactly(connection, 4))[0] - 4)


def sized(body):
    return struct.pack("!I", len(body) + 4) + body


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        front = self.server
        with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
            client = self.request
            backend = opened.enter_context(socket.create_connection(("127.0.0.1", front.behind.port)))
            for end in (client, backend):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (startup := read_body(client)) in (SSL_REQUEST, GSS_REQUEST):
                encrypt = front.tls and startup == SSL_REQUEST
                client.sendall(b"S" if encrypt else b"N")
                if encrypt:
                    client, backend = map(opened.enter_context, self.encrypt(client, backend))
            if front.suffix.encode() + b"\0" not in startup:
                client.sendall(b"E" + sized(b"SFATAL\0CXX000\0MTenant or user not found\0\0"))
                return
            backend.sendall(sized(startup.replace(front.suffix.encode() + b"\0", b"\0")))
            self.relay(client, backend)

    def encrypt(self, client, backend):
        """It shows the server's own certificate, so that channel binding holds through it."""
        folder = self.server.behind.folder
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(folder / "server.crt", folder / "server.key")
        asking = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        asking.load_verify_locations(folder / "ca.crt")
        backend.sendall(sized(SSL_REQUEST))
        read_exactly(backend, 1)
        return serving.wrap_socket(client, server_side=True), asking.wrap_socket(backend, server_hostname="localhost")

    def relay(self, client, backend):
        while True:
            buffered = [end for end in (client, backend) if isinstance(end, ssl.SSLSocket) and end.pending()]
            for end in buffered or select.select([client, backend], [], [])[0]:
                kind, body = read_exactly(end, 1), read_body(end)
                if end is client and kind == b"Q" and b"SCRAM-SHA-256$" in body and self.server.refusal:
                    body = f"do $$ begin raise '{self.server.refusal}' using errcode = 'XX000'; end $$\0".encode()
                (backend if end is client else client).sendall(kind + sized(body))


class Front(socketserver.ThreadingTCPServer):
    """A suffix must follow each role, as at Supabase's pooler. A refusal is the error that a SCRAM verifier gets."""

    daemon_threads = True

    def __init__(self, behind, suffix="", refusal=None, tls=False, address="127.0.0.1"):
        super().__init__((address, 0), Relay)
        self.behind, self.suffix, self.refusal, self.tls = behind, suffix, refusal, tls
        self.place = {"host": address, "port": self.server_address[1], "user": f"owner{suffix}"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()
