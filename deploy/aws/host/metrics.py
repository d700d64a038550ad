"""Publishes to CloudWatch what the template scales and alarms on."""

import aws
import database

COPIED = {
    "Backlog": "runmoat_backlog",
    "BacklogAge": "runmoat_backlog_age_seconds",
    "Workers": "runmoat_workers",
    "WorkersQuarantined": "runmoat_workers_quarantined",
}


def measure() -> dict[str, float]:
    (row,) = database.rows("select runmoat.metrics() as text, problem from runmoat.audit_status")
    lines = [line.rsplit(" ", 1) for line in row["text"].splitlines() if not line.startswith("#")]
    samples = {name: float(value) for name, value in lines}
    values = {name: samples[sample] for name, sample in COPIED.items()}
    # A worker may hold many executions that wait for a core, so those count too.
    values["BacklogPerWorker"] = (values["Backlog"] + samples["runmoat_slots_used"]) / max(values["Workers"], 1)
    values["AuditProblem"] = int(row["problem"] is not None)
    return values


def publish(control_failed: bool) -> None:
    dimensions = [{"Name": "Stack", "Value": aws.variable("STACK")}]
    values = {**measure(), "ControlProblem": int(control_failed)}
    data = [{"MetricName": name, "Dimensions": dimensions, "Value": value} for name, value in values.items()]
    aws.call("cloudwatch", "put-metric-data", Namespace="runmoat", MetricData=data)
