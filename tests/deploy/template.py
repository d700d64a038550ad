"""The CloudFormation template, with its short forms spelt out."""

import fnmatch
import re

import yaml

from tests.support.stack import ROOT


class Loader(yaml.SafeLoader):
    pass


def spell_out(loader, name, node):
    value = (
        loader.construct_scalar(node) if isinstance(node, yaml.ScalarNode) else loader.construct_sequence(node, True)
    )
    return {name if name == "Ref" else f"Fn::{name}": value}


Loader.add_multi_constructor("!", spell_out)
TEMPLATE = yaml.load((ROOT / "deploy/aws/template.yaml").read_text(), Loader)
RESOURCES = TEMPLATE["Resources"]
ROLES = ("control", "notary", "web", "agent", "worker")


def properties(name):
    return RESOURCES[name]["Properties"]


def of_type(kind):
    return {name: resource.get("Properties") for name, resource in RESOURCES.items() if resource["Type"] == kind}


def as_list(value):
    return value if isinstance(value, list) else [value]


def launch_data(role):
    template = properties(f"{role.title()}Group")["LaunchTemplate"]["LaunchTemplateId"]["Ref"]
    return properties(template)["LaunchTemplateData"]


def statements_of(role):
    """What a host's instance profile allows; nothing if it has none."""
    profile = launch_data(role).get("IamInstanceProfile")
    if not profile:
        return []
    (iam_role,) = properties(profile["Arn"]["Fn::GetAtt"].removesuffix(".Arn"))["Roles"]
    return [
        each for policy in properties(iam_role["Ref"])["Policies"] for each in policy["PolicyDocument"]["Statement"]
    ]


def covers(statement, action, resource=""):
    """resource is a name in the template. A statement about "*" covers every one."""
    return any(fnmatch.fnmatchcase(action, pattern) for pattern in as_list(statement["Action"])) and any(
        each == "*" or resource in str(each) for each in as_list(statement["Resource"])
    )


def allows(role, action, resource=""):
    return any(each["Effect"] == "Allow" and covers(each, action, resource) for each in statements_of(role))


def user_data(role, values):
    defaults = {name: each["Default"] for name, each in TEMPLATE["Parameters"].items() if "Default" in each}
    text = launch_data(role)["UserData"]["Fn::Base64"]["Fn::Sub"]
    return re.sub(r"\$\{(.+?)\}", lambda found: str((defaults | values)[found[1]]), text)
