"""The stack's live instances, as EC2 has them."""

from datetime import datetime, timezone
from typing import NamedTuple

import aws
from roles import LOGINS

GROUP_TAG = "aws:autoscaling:groupName"  # only AWS can set a tag of this prefix


class Instance(NamedTuple):
    id: str
    role: str
    address: str
    age_s: float

    def user(self, login_name: str) -> str:
        return f"runmoat_{login_name}_{self.id.replace('-', '_')}"


def group_of(role: str) -> str:
    return f"{aws.variable('STACK')}-{role}"


def age_s(timestamp: str) -> float:
    return (datetime.now(timezone.utc) - datetime.fromisoformat(timestamp.replace("Z", "+00:00"))).total_seconds()


def live() -> list[Instance]:
    roles = {group_of(role): role for role in LOGINS}
    filters = [
        {"Name": f"tag:{GROUP_TAG}", "Values": list(roles)},
        {"Name": "instance-state-name", "Values": ["pending", "running", "stopping", "stopped"]},
    ]
    found = []
    for reservation in aws.call("ec2", "describe-instances", Filters=filters)["Reservations"]:
        for instance in reservation["Instances"]:
            role = roles[next(tag["Value"] for tag in instance["Tags"] if tag["Key"] == GROUP_TAG)]
            if address := instance.get("PrivateIpAddress"):
                found.append(Instance(instance["InstanceId"], role, address, age_s(instance["LaunchTime"])))
    return found
