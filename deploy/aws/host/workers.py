"""Drains the workers that Auto Scaling wants to end, and has it replace an instance whose worker does not run."""

from typing import Any

import aws
import database
from instances import Instance, group_of

HOOK = "drain"
BOOT_S = 1800
RECENT = """
    select v.id, w.login, v.status from runmoat.workers as v join runmoat_private.workers as w using (id)
     where v.lease_expires_at > now() - interval '10 minutes'
"""


def members() -> dict[str, Any]:
    reply = aws.call("autoscaling", "describe-auto-scaling-groups", AutoScalingGroupNames=[group_of("worker")])
    return {member["InstanceId"]: member for group in reply["AutoScalingGroups"] for member in group["Instances"]}


def drain(instance: Instance, workers: list[database.Row]) -> None:
    for worker in workers:
        if worker["status"] == "running":
            database.script(f"select runmoat.drain('{worker['id']}')")
            print(f"draining worker {worker['id']} on {instance.id}")
    if not any(worker["status"] in ("running", "draining") for worker in workers):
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
    recent, group, idle = database.rows(RECENT), members(), []
    for instance in instances:
        state = group.get(instance.id, {}).get("LifecycleState")
        workers = [worker for worker in recent if worker["login"] == instance.user("worker")]
        if state == "Terminating:Wait":
            drain(instance, workers)
        elif state == "InService" and not workers and instance.age_s > BOOT_S:
            idle.append(instance)
    # One at a time: just after the database has been down, every worker looks dead.
    if idle and all(member["HealthStatus"].lower() == "healthy" for member in group.values()):
        aws.call("autoscaling", "set-instance-health", InstanceId=idle[0].id, HealthStatus="Unhealthy")
        print(f"{idle[0].id} has had no worker for 10 minutes, and is to be replaced")
