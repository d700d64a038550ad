"""A registry for the real pip and npm, on loopback."""

import base64
import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile

ANY = {"python": "any", "javascript": "any"}


def installed(user, run):
    return user.value("select installed from runmoat.executions where run_id = %s", run.id)


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return packed.getvalue()


class Registry:
    def __init__(self, tls=None):
        self.pages = {}
        self.requests = []
        self.failures = []  # for the next requests: each a status, 200 to serve it, or None to hang up
        self.connections = 0
        self.gate = threading.Event()
        self.gate.set()
        registry = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def handle(self):
                registry.connections += 1
                super().handle()

            def do_GET(self):
                registry.requests.append(self.path)
                registry.gate.wait(60)
                if registry.failures and (status := registry.failures.pop(0)) != 200:
                    if status:
                        self.send_error(status)
                    return
                page = registry.pages.get(self.path.lower() if "%" in self.path else self.path)
                self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
                if isinstance(page, str):
                    self.send_header("Location", page)
                self.send_header("Content-Type", "text/html" if "/simple/" in self.path else "application/json")
                self.end_headers()
                self.wfile.write(page if isinstance(page, bytes) else b"")

            def log_message(self, *arguments):
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.host = f"{'localhost' if tls else '127.0.0.1'}:{self.server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.settings = {"pip_registry": f"{self.url}/simple/", "npm_registry": self.url}

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.gate.set()
        self.server.shutdown()
        self.server.server_close()

    def downloads(self):
        return [path for path in self.requests if path.startswith("/files/")]

    def link(self, name, filename, content, served_by=None):
        (served_by or self).pages[f"/files/{filename}"] = content
        digest = hashlib.sha256(content).hexdigest()
        anchor = f'<a href="{(served_by or self).url}/files/{filename}#sha256={digest}">{filename}</a>'
        self.pages[f"/simple/{name}/"] = self.pages.get(f"/simple/{name}/", b"") + anchor.encode()
        return f"sha256:{digest}"

    def wheel(self, name, version, code="", requires=(), served_by=None, files=None, extras=()):
        module = name.replace("-", "_")
        info = f"{module}-{version}.dist-info"
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as wheel:
            wheel.writestr(f"{module}/__init__.py", f"version = {version!r}\n{code}")
            needs = "".join(f"Requires-Dist: {other}\n" for other in requires)
            needs += "".join(f"Provides-Extra: {extra}\n" for extra in extras)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
            for path, text in (files or {}).items():
                entry = zipfile.ZipInfo(path)
                entry.external_attr = (0o100755 if ".data/scripts/" in path else 0o100644) << 16
                wheel.writestr(entry, text)
        return self.link(name, f"{module}-{version}-py3-none-any.whl", packed.getvalue(), served_by)

    def npm(self, name, version, served_by=None, files=None, **fields):
        manifest = {"name": name, "version": version, **fields}
        files = {"package.json": json.dumps(manifest), "index.js": f"exports.v = '{version}'", **(files or {})}
        packed = archive({f"package/{path}": text for path, text in files.items()})
        path = f"/files/{name.replace('/', '-')}-{version}.tgz"
        (served_by or self).pages[path] = packed
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()
        page = "/" + name.replace("/", "%2f")
        document = json.loads(self.pages.get(page, '{"versions": {}}')) | {
            "name": name,
            "dist-tags": {"latest": version},
        }
        document["versions"][version] = manifest | {
            "dist": {"tarball": (served_by or self).url + path, "integrity": integrity}
        }
        self.pages[page] = json.dumps(document).encode()
        return integrity
