"""What guests connect to: a certificate for every name in the tests, a database and a webhook."""

import json
import secrets
import ssl
import subprocess

from tests.deploy.slow.guest import Guest
from tests.deploy.slow.network import HUB


class Certificate:
    NAMES = "DNS:db.test,DNS:hook.test,DNS:*.s3.us-east-1.amazonaws.com"

    def __init__(self, folder):
        self.path, self.key = folder / "certificate.pem", folder / "key.pem"
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        command += ["-subj", "/CN=test", "-addext", f"subjectAltName={self.NAMES}", "-days", "2"]
        subprocess.run([*command, "-out", self.path, "-keyout", self.key], check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.path, self.key)


class Postgres(Guest):
    """Like RDS, it demands TLS, and its owner is no superuser."""

    def __init__(self, network, certificate):
        super().__init__(name="db")
        self.password = secrets.token_hex(16)
        self.url = f"postgresql://runmoat_owner:{self.password}@{network.attach(self).address}/runmoat"
        self.certificate = certificate

    def start(self):
        self.write("/etc/ssl/db.pem", self.certificate.path.read_text())
        self.write("/etc/ssl/db.key", self.certificate.key.read_text(), "600")
        self.run("""
            chown postgres /etc/ssl/db.key
            pg_dropcluster 15 main
            pg_createcluster 15 test --port 5432 -o listen_addresses='*' -o fsync=off -o ssl=on \
                -o ssl_cert_file=/etc/ssl/db.pem -o ssl_key_file=/etc/ssl/db.key
            echo 'hostssl all all all scram-sha-256' >>/etc/postgresql/15/test/pg_hba.conf
            systemctl start postgresql@15-test
        """)
        owner = f"create role runmoat_owner login createrole password '{self.password}' in role pg_signal_backend"
        self.sql(f"{owner}; create database runmoat owner runmoat_owner", "postgres")
        return self

    def sql(self, text, database="runmoat"):
        """As the superuser."""
        return self.run(f"runuser -u postgres -- psql -XAtq -v ON_ERROR_STOP=1 {database}", input=text)


def serve_webhook(network, certificate):
    """Returns the list of what https://hook.test:8443 is sent."""
    received = []
    network.serve(lambda _, body: received.append(json.loads(body)) or (200, b""), 8443, tls=certificate.context)
    return received


def introduce(guest, certificate, bundle="/etc/ssl/certs/ca-certificates.crt"):
    """Has a guest find and trust the webhook."""
    guest.run(f"echo {HUB} hook.test >>/etc/hosts; mkdir -p $(dirname {bundle})")
    guest.run(f"cat >>{bundle}", input=certificate.path.read_text())
