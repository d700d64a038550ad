"""The bridge and the dashboard, as the template's load balancer needs them to be."""

import httpx2
import pytest

from tests.dashboard.site import Dashboard
from tests.deploy.template import properties
from tests.support.stack import Database


def get(url):
    return httpx2.get(url, trust_env=False, timeout=5)


@pytest.mark.parametrize(
    ("group", "start"), [("BridgeTargets", Database.start_bridge), ("DashboardTargets", Dashboard)]
)
def test_the_check_that_replaces_a_host_passes_while_the_database_is_away(stack, app_server, group, start):
    assert properties("WebGroup")["HealthCheckType"] == "ELB"
    assert {"Ref": group} in properties("WebGroup")["TargetGroupARNs"]
    stack.cli("migrate", database_url=app_server.url)
    database = Database(stack, app_server.url)
    try:
        service = start(database)
        app_server.stop()
        assert get(service.url + properties(group)["HealthCheckPath"]).status_code == 200
    finally:
        database.close()


def test_the_dashboard_keeps_an_idle_connection_for_longer_than_the_balancer(own_db):
    attributes = {each["Key"]: each["Value"] for each in properties("Balancer")["LoadBalancerAttributes"]}
    kept_s = int(get(f"{Dashboard(own_db).url}/sign-in").headers["Keep-Alive"].removeprefix("timeout="))
    assert kept_s >= int(attributes["idle_timeout.timeout_seconds"]) + 60
