"""Drains the workers that Auto Scaling wants to end, and has it replace an instance whose worker does not run."""

import time
from pathlib import Path
from typing import Any

import aws
import database
from instances import Instance, group_of
from programs import Failure

HOOK = "drain"
BOOT_S = 1800
SILENT_S = 600
RECONNECT_S = 120
# Made when the database is found to take writes, and removed when it does not. Losing it only delays a replacement.
WRITABLE_SINCE = Path("/run/runmoat-control/writable-since")
RECENT = f"""
    select v.id, w.login, v.status from runmoat.workers as v join runmoat_private.workers as w using (id)
     where v.lease_expires_at > now() - interval '{SILENT_S} s'
"""


def members() -> dict[str, Any]:
    reply = aws.call("autoscaling", "describe-auto-scaling-groups", AutoScalingGroupNames=[group_of("worker")])
    return {member["InstanceId"]: member for group in reply["AutoScalingGroups"] for member in group["Instances"]}


def time_writable() -> float:
    """For how many seconds workers have been able to renew their leases. Earlier silence is not their fault."""
    try:
        database.script("select from runmoat_private.workers where false for update")
    except Failure:
        WRITABLE_SINCE.unlink(missing_ok=True)
        raise
    if not WRITABLE_SINCE.exists():
        WRITABLE_SINCE.touch()
    return time.time() - WRITABLE_SINCE.stat().st_mtime


def drain(instance: Instance, workers: list[database.Row], writable_s: float) -> None:
    busy = ("running", "draining", "lost") if writable_s < RECONNECT_S else ("running", "draining")
    for worker in workers:
        if worker["status"] == "running":
            database.script(f"select runmoat.drain('{worker['id']}')")
            print(f"draining worker {worker['id']} on {instance.id}")
    if not any(worker["status"] in busy for worker in workers):
        aws.call(
            "autoscaling",
            "complete-lifecycle-action",
            AutoScalingGroupName=group_of("worker"),
            LifecycleHookName=HOOK,
            InstanceId=instance.id,
            LifecycleActionResult="CONTINUE",
        )
        print(f"{instance.id} holds no work, and may end")


def tend(instances: list[Instance]) -> None:
    writable_s = time_writable()
    recent, group, idle = database.rows(RECENT), members(), []
    for instance in instances:
        state = group.get(instance.id, {}).get("LifecycleState")
        workers = [worker for worker in recent if worker["login"] == instance.user("worker")]
        if state == "Terminating:Wait":
            drain(instance, workers, writable_s)
        elif state == "InService" and not workers and instance.age_s > BOOT_S and writable_s > SILENT_S:
            idle.append(instance)
    # One at a time: a fault that all workers share would follow them to new instances.
    if idle and all(member["HealthStatus"].lower() == "healthy" for member in group.values()):
        aws.call("autoscaling", "set-instance-health", InstanceId=idle[0].id, HealthStatus="Unhealthy")
        print(f"{idle[0].id} has had no worker for 10 minutes, and is to be replaced")
