"""A policy with other limits finds a started interpreter, as the default does."""

from pathlib import Path

from tests.support.stack import processes_of, wait_until

PYTHON = b"python3\0-X\0line_buffered\0main.py\0"
LIMITS = {"open_files": 100, "tmp_mb": 8, "workspace_mb": 100, "file_mb": 3}
SOURCE = (
    "import shutil, time\nfrom resource import *\n"
    "sizes = [shutil.disk_usage(folder).total >> 20 for folder in ('/tmp', '/dev/shm', '.')]\n"
    "print(f'{getrlimit(RLIMIT_NOFILE)} {getrlimit(RLIMIT_FSIZE)[1] >> 20} {sizes}\\n', end='')\n"
    "time.sleep(90)"
)


def runs_in(user, interpreters):
    run_id = user.start(SOURCE)
    assert user.get(run_id).stdout == "(100, 100) 3 [8, 8, 100]\n"
    return any(Path(f"/proc/{pid}/cwd/main.py").exists() for pid in interpreters)


def test_a_sandbox_gets_its_sizes_when_its_job_comes(own_db):
    worker, user = own_db.start_worker(pool_size=1), own_db.user(**LIMITS)
    assert runs_in(user, wait_until(lambda: processes_of(worker.id, PYTHON), "the pool has a Python"))


def test_containers_follow_the_default_policy(own_db):
    worker, user = own_db.start_worker(pool_size=1), own_db.user()
    old = wait_until(lambda: processes_of(worker.id, PYTHON), "the pool has a Python")
    own_db.owner.rows("select runmoat.update_policy('default', %s)", LIMITS | {"isolation": "container"})
    assert runs_in(
        user, wait_until(lambda: set(processes_of(worker.id, PYTHON)) - set(old), "the pool has replaced it")
    )


def test_containers_are_kept_for_any_sizes_that_are_in_demand(own_db):
    worker, user = own_db.start_worker(pool_size=1), own_db.user(isolation="container", **LIMITS)
    old = wait_until(lambda: processes_of(worker.id, PYTHON), "the pool has a Python")
    user.output("python", "pass")
    assert runs_in(
        user, wait_until(lambda: set(processes_of(worker.id, PYTHON)) - set(old), "it has one of those sizes")
    )
