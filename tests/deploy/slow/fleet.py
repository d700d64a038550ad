"""The stack's hosts: guests that run the template's own user data, with stand-ins for what Debian lacks."""

import contextlib
import hashlib
import json
import os
import platform
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.deploy.slow.artifacts import newest
from tests.deploy.slow.cloud import BUCKETS, S3, STACK, Cloud
from tests.deploy.slow.guest import Guest
from tests.deploy.slow.network import HUB
from tests.deploy.slow.servers import introduce
from tests.deploy.template import user_data
from tests.support.stack import IMAGE, ROOT

GVISOR = "20260928.0"
SETTINGS = {"webhook_url": "https://hook.test:8443/", "model_key": 'a "key" with $HOME, `id` and \\'}


def make_release(folder, certificate):
    """Debian's runsc stands for gVisor's, in an archive laid out as theirs is."""
    site = folder / "gvisor" / GVISOR / platform.machine()
    site.mkdir(parents=True)
    with tarfile.open(site / "gvisor.tar.bz2", "w:bz2", compresslevel=1) as archive:
        archive.add(shutil.which("runsc"), "runsc")
    digest = hashlib.sha512((site / "gvisor.tar.bz2").read_bytes()).hexdigest()
    (site / "gvisor.tar.bz2.sha512").write_text(f"{digest}  gvisor.tar.bz2\n")
    variables = {"RUNMOAT_GVISOR_MIRROR": f"file://{folder}/gvisor", "RUNMOAT_RDS_CA_URL": f"file://{certificate.path}"}
    variables |= {"RUNMOAT_IMAGE": str(IMAGE), "ZSTD_CLEVEL": "1"}
    command = [ROOT / "deploy/aws/release.sh", newest("runmoat-*.tar.gz"), GVISOR, folder / "releases"]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


class Fleet(contextlib.ExitStack):
    def __init__(self, folder, network, certificate, postgres):
        super().__init__()
        self.network, self.certificate, self.postgres = network, certificate, postgres
        self.callback(shutil.rmtree, folder)
        self.release = make_release(folder, certificate)
        secrets = {"OwnerSecret": postgres.password, "SettingsArn": json.dumps(SETTINGS)}
        self.cloud = Cloud(network, certificate, folder / "releases", secrets)
        self.values = {resource: bucket for bucket, resource in BUCKETS.items()}
        self.values |= {name: name for name in (*secrets, "NotaryKey")}
        self.values |= {"AWS::StackName": STACK, "AWS::Region": "us-east-1", "AWS::URLSuffix": "amazonaws.com"}
        self.values |= {"LoginBucket.RegionalDomainName": f"logins.{S3}", "Database.Endpoint.Address": "db.test"}
        self.values |= {"Release": self.release, "BridgeName": "bridge.test", "DashboardName": "dashboard.test"}

    def launch(self, role, **values):
        """An instance that has booted, and has not yet run its user data."""
        guest = self.network.attach(self.enter_context(Guest(name=role, node=role == "web")))
        guest.instance = self.cloud.add(guest.address, role)
        introduce(guest, self.certificate)
        names = " ".join(f"{bucket}.{S3}" for bucket in BUCKETS)
        guest.run(f"printf '%s\\n' '{HUB} {names}' '{self.postgres.address} db.test' >>/etc/hosts")
        for path in (
            "/usr/bin/dnf",
            "/usr/bin/rpm",
            "/usr/bin/aws",
            "/usr/local/bin/sysctl",
            "/opt/aws/bin/cfn-signal",
        ):
            guest.write(path, Path(__file__).with_name("stand_in.sh").read_text(), "755")
        guest.write("/root/user-data", user_data(role, self.values | values), "700")
        return guest

    def start(self, role, **values):
        guest = self.launch(role, **values)
        self.control_round()
        guest.run("/root/user-data")
        return guest

    def start_control(self):
        """Tests run its rounds themselves, after the timer has shown that it does."""
        self.control = self.launch("control")
        self.control.run("/root/user-data; systemctl stop runmoat-control.timer; systemctl start runmoat-control")

    def control_round(self):
        self.control.run("systemctl reset-failed; systemctl start runmoat-control")

    def as_owner(self, command, **options):
        return self.control.run(f"/opt/runmoat-aws/as_owner.py {command}", **options)
