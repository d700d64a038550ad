"""A Unix socket that leads to a database on loopback, for a process in another network namespace."""

import contextlib
import socket
import socketserver
import threading

from psycopg.conninfo import conninfo_to_dict


def carry(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def unix_socket(folder, url):
    port = conninfo_to_dict(url)["port"]
    path = folder / f".s.PGSQL.{port}"

    def serve(client, *unused):
        with socket.create_connection(("127.0.0.1", int(port))) as database:
            threading.Thread(target=carry, args=(client, database), daemon=True).start()
            carry(database, client)

    with socketserver.ThreadingUnixStreamServer(str(path), serve) as server:
        server.daemon_threads = True
        path.chmod(0o666)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()
    path.unlink()
