"""Hosts are network namespaces, each with a veth pair to the suite's own, which routes between them."""

import itertools
import json
import os
import subprocess
from pathlib import Path

ROUTER = "10.77.0.1"
NOBODYS_MAC = "02:00:00:00:ff:ff"
numbers = itertools.count(1)


def ip(command, prefix=()):
    return subprocess.run([*prefix, "ip", *command.split()], check=True, stdout=subprocess.PIPE).stdout


def become_router():
    untouched = not any(link["addr_info"] for link in json.loads(ip("-json address")))
    own_mounts = os.readlink("/proc/self/ns/mnt") != os.readlink(f"/proc/{os.getppid()}/ns/mnt")
    assert untouched and own_mounts, "these tests need namespaces of their own: run make test-chaos"
    ip("link set lo up")
    ip(f"address add {ROUTER}/32 dev lo")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


class Host:
    def __init__(self, folder):
        number = next(numbers)
        self.link, self.address, self.gateway = f"host{number}", f"10.77.{number}.2", f"10.77.{number}.1"
        self.mac, self.gateway_mac = f"02:00:00:00:{number:02x}:02", f"02:00:00:00:{number:02x}:01"
        self.namespace = folder / f"{self.link}.net"
        self.prefix = ["nsenter", f"--net={self.namespace}"]
        self.namespace.touch()
        subprocess.run(["unshare", f"--net={self.namespace}", "true"], check=True)
        peer = f"peer name eth0 address {self.mac} netns {self.namespace}"
        ip(f"link add {self.link} address {self.gateway_mac} type veth {peer}")
        ip(f"address add {self.gateway}/24 dev {self.link}")
        ip(f"link set {self.link} up")
        ip("link set lo up", self.prefix)
        ip(f"address add {self.address}/24 dev eth0", self.prefix)
        ip("link set eth0 up", self.prefix)
        ip(f"route add 10.77.0.0/16 via {self.gateway}", self.prefix)
        self.heal()

    def address_frames(self, inward, outward):
        ip(f"neighbour replace {self.address} lladdr {inward} nud permanent dev {self.link}")
        ip(f"neighbour replace {self.gateway} lladdr {outward} nud permanent dev eth0", self.prefix)

    def cut(self, still_sends=False):
        """Frames for the wrong MAC address vanish, whereas a link that is down gives senders an error at once."""
        self.address_frames(NOBODYS_MAC, self.gateway_mac if still_sends else NOBODYS_MAC)

    def heal(self):
        self.address_frames(self.mac, self.gateway_mac)

    def close(self):
        ip(f"link delete {self.link}")
        subprocess.run(["umount", self.namespace], check=True)
