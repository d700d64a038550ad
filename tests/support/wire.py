"""HTTP on a bare socket, for requests that a proper client would not leave half done."""

import base64
import http.client
import io
import json
import socket
import zipfile
from pathlib import Path


def begin(api, method, path, body=b"", stated=None, secret=None, headers=""):
    """Sends a request and reads nothing. The socket takes little, so that answers pile up in the bridge."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", int(api.url.rsplit(":", 1)[1])))
    length = len(body) if stated is None else stated
    connection.sendall(
        f"{method} {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {secret or api.secret}\r\n{headers}"
        f"Content-Length: {length}\r\n\r\n".encode()
    )
    connection.sendall(body)
    return connection


def finish(connection):
    """Reads the answer, and closes the socket. Returns the status and the JSON."""
    with connection:
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, json.loads(response.read())


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def judge0_batch(files, count, source="ls"):
    entry = {"language_id": 46, "source_code": source, "additional_files": base64.b64encode(zip_of(files)).decode()}
    return {"submissions": [entry] * count}


def peak_mib(service):
    return int(Path(f"/proc/{service.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
