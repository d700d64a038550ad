"""How the control host judges workers, with a real database and a stand-in for Auto Scaling."""

import importlib
import os
import sys
import types

import psycopg
import pytest

from tests.support.stack import ROOT


class Control:
    """A group with one old instance, whose rounds a test runs."""

    def __init__(self, workers, owner):
        self.workers, self.owner, self.asked = workers, owner, []
        self.member = {"InstanceId": "i-1", "LifecycleState": "InService", "HealthStatus": "Healthy"}
        self.instance = workers.Instance("i-1", "worker", "10.84.16.1", age_s=86400)

    def script(self, sql):
        try:
            return self.owner.rows(sql)
        except psycopg.Error as error:
            raise self.workers.Failure(str(error)) from None

    def call(self, service, operation, **request):
        self.asked.append(operation)
        return {"AutoScalingGroups": [{"Instances": [self.member]}]}

    def round(self):
        """Returns what it had Auto Scaling do."""
        self.asked.clear()
        self.workers.tend([self.instance])
        return [operation for operation in self.asked if not operation.startswith("describe")]

    def pass_time(self, seconds):
        then = self.workers.WRITABLE_SINCE.stat().st_mtime - seconds
        os.utime(self.workers.WRITABLE_SINCE, (then, then))

    def outage(self):
        self.owner.rows("set default_transaction_read_only = on")
        with pytest.raises(self.workers.Failure):
            self.round()
        self.owner.rows("reset default_transaction_read_only")


@pytest.fixture
def control(own_db, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "deploy/aws/host")
    before = set(sys.modules)
    workers = importlib.import_module("workers")
    control = Control(workers, own_db.owner)
    database = types.SimpleNamespace(script=control.script, rows=lambda sql: [r._asdict() for r in control.script(sql)])
    monkeypatch.setattr(workers, "database", database)
    monkeypatch.setattr(workers.aws, "call", control.call)
    monkeypatch.setattr(workers.aws, "variable", lambda name: "stack")
    monkeypatch.setattr(workers, "WRITABLE_SINCE", tmp_path / "writable-since")
    yield control
    for name in set(sys.modules) - before:
        del sys.modules[name]


def test_an_instance_is_replaced_only_for_silence_while_the_database_worked(control):
    assert control.round() == []
    control.pass_time(3600)
    control.outage()
    assert control.round() == []
    control.pass_time(500)
    assert control.round() == []
    control.pass_time(101)
    assert control.round() == ["set-instance-health"]


def test_scale_in_gives_a_worker_time_to_come_back_after_an_outage(control):
    control.member["LifecycleState"] = "Terminating:Wait"
    control.workers.database.rows = lambda sql: [{"login": control.instance.user("worker"), "status": "lost"}]
    control.outage()
    assert control.round() == []
    control.pass_time(121)
    assert control.round() == ["complete-lifecycle-action"]
