"""Runs a Python module in an emulated machine, and exits as it did. With no module, it is pytest on the selection.

Usage: python -m tests.cgroup2.machine FOLDER [MODULE ARGUMENT...]
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cgroup2.selection import SELECTION
from tests.support.stack import BINARY, IMAGE, ROOT

HERE = Path(__file__).parent
SHARES = {"usr": Path("/usr"), "alternatives": Path("/etc/alternatives"), "sources": ROOT, "image": IMAGE.resolve()}
KERNEL_OPTIONS = (
    "console=ttyS0 quiet runmoat.guest=1 cgroup_no_v1=all panic=-1 mitigations=off systemd.log_target=console"
)
TIMEOUT_S = 3600


def pack_initramfs(prepared, work, arguments):
    files = shutil.copytree(prepared / "initramfs", work / "files")
    shutil.copy(HERE / "init.sh", files / "init")
    shutil.copy(HERE / "tests.service", files)
    (files / "shares").write_text("".join(f"{tag} {folder}\n" for tag, folder in SHARES.items()))
    settings = [f"RUNMOAT_BINARY={BINARY}", f"RUNMOAT_IMAGE={SHARES['image']}", "LANG=C.UTF-8", "TERM=dumb"]
    command = ["env", "-C", str(ROOT), *settings, sys.executable, "-B", "-m", *arguments]
    (files / "command").write_text(f"stty -F /dev/ttyS1 -opost\n{shlex.join(command)}\n")
    subprocess.run("find . | ./busybox cpio -o -H newc >../initramfs", shell=True, cwd=files, check=True)


def qemu_command(prepared):
    command = ["nice", "-n", "10", "qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none"]
    command += ["-nic", "none", "-m", "3G"]
    # The guest's clock moves a nanosecond for each instruction, so the tests' and the worker's time limits hold as on
    # a real core, however slow the emulation and however busy the host.
    command += ["-accel", "tcg", "-smp", "1", "-icount", "shift=0"]
    command += ["-kernel", prepared / "vmlinuz", "-initrd", "initramfs", "-append", KERNEL_OPTIONS]
    command += ["-drive", "file=swap,format=raw,if=virtio,cache=unsafe"]
    # tests.service writes pytest's output to the second port, and its exit code to the third.
    command += ["-serial", "file:../console.log", "-serial", "stdio", "-serial", "file:status"]
    for tag, folder in SHARES.items():
        path = str(folder).replace(",", ",,")
        command += ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on,multidevs=remap"]
    return command


def boot(prepared, arguments):
    """Returns the module's exit code, or None if the guest gave none."""
    with tempfile.TemporaryDirectory(dir=prepared) as name:
        work = Path(name)
        pack_initramfs(prepared, work, arguments)
        (work / "status").touch()
        with (work / "swap").open("w") as swap:
            swap.truncate(512 << 20)
        try:
            subprocess.run(qemu_command(prepared), cwd=work, stdin=subprocess.DEVNULL, timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            print(f"\nerror: the guest was still running after {TIMEOUT_S} s", file=sys.stderr)
        status = (work / "status").read_text().strip()
        return int(status) if status else None


def main(folder, *arguments):
    print("==> Starting the guest; its tests take over ten minutes of one core", file=sys.stderr)
    code = boot(Path(folder).resolve(), arguments or ["pytest", *SELECTION])
    if code is None:
        print(f"error: the guest stopped before the tests ended\nhint: See {folder}/console.log.", file=sys.stderr)
        print("0 passed, 1 failed")
        return 1
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
