from pathlib import Path

from tests.support.stack import processes_of, wait_until

PYTHON = b"python3\0-u\0main.py\0"


def test_runs_find_a_ready_container_after_the_default_policy_changes(own_db):
    worker, user = own_db.start_worker(pool_size=1), own_db.user()
    (old,) = wait_until(lambda: processes_of(worker.id, PYTHON), "the pool has a Python")

    own_db.owner.rows("select runmoat.update_policy('default', %s)", {"open_files": 100, "tmp_mb": 8})
    (new,) = wait_until(lambda: set(processes_of(worker.id, PYTHON)) - {old}, "the pool has replaced it")
    source = (
        "import resource, shutil, time\n"
        "print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], shutil.disk_usage('/tmp').total >> 20)\n"
        "time.sleep(90)"
    )
    run_id = user.start(source)
    assert Path(f"/proc/{new}/cwd/main.py").read_text() == source
    wait_until(lambda: user.get(run_id).stdout == "100 8\n", "it prints the new limits")
