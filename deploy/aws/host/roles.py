"""What each kind of host is given. The control host sends nothing else, and a host accepts nothing else."""

from typing import NamedTuple


class Login(NamedTuple):
    name: str  # of the file that holds it, NAME.url
    database_role: str
    unit: str  # whose settings go in UNIT.env
    settings: tuple[str, ...] = ()


MODELS = ("model_api", "model_url", "model", "model_key")
ESCALATION = ("escalation_api", "escalation_url", "escalation_model", "escalation_key")
OIDC = ("oidc_issuer", "oidc_client_id", "oidc_client_secret", "oidc_admit")
REGISTRIES = ("pip_registry", "npm_registry", "registry_hosts")

LOGINS = {
    "control": [Login("canary", "runmoat_admin", "canary", ("webhook_url",))],
    "notary": [
        Login("notary", "runmoat_notary", "notary"),
        Login("auditor", "runmoat_auditor", "verify", ("webhook_url",)),
    ],
    "web": [Login("bridge", "runmoat_bridge", "bridge"), Login("dashboard", "runmoat_dashboard", "dashboard", OIDC)],
    "agent": [Login("agent", "runmoat_agent", "agent", MODELS + ESCALATION)],
    "worker": [Login("worker", "runmoat_worker", "worker", ("webhook_url", *REGISTRIES))],
}
