"""Stands for AWS, in the tests' own network: instance metadata, S3, and the calls of the command line.

It holds each call to botocore's model of the API, and to what the template allows the caller's role.
"""

import json
import re
from datetime import UTC, datetime
from urllib.parse import urlsplit

import botocore.loaders
import botocore.model
import botocore.validate

from tests.deploy.template import allows

STACK = "test"
S3 = "s3.us-east-1.amazonaws.com"
TOKEN = "token"
# A bucket or a secret has the name of its resource or parameter in the template.
BUCKETS = {"releases": "ReleaseBucket", "logins": "LoginBucket", "anchors": "AnchorBucket"}
MODELS = botocore.loaders.Loader()


def now():
    return datetime.now(UTC).isoformat()


class Refusal(Exception):
    pass


class Cloud:
    def __init__(self, network, certificate, releases, secrets):
        self.releases, self.secrets = releases, secrets
        self.instances = {}  # by address
        self.parcels, self.anchors, self.metrics, self.refused = {}, {}, {}, []
        network.serve(self.metadata, 80, "169.254.169.254")
        network.serve(self.s3, 443, tls=certificate.context)
        network.serve(self.command_line, 8000)

    def add(self, address, role):
        instance = {"InstanceId": f"i-{len(self.instances):017x}", "LaunchTime": now(), "PrivateIpAddress": address}
        instance |= {"Tags": [{"Key": "aws:autoscaling:groupName", "Value": f"{STACK}-{role}"}], "role": role}
        self.instances[address] = instance | {"LifecycleState": "InService", "HealthStatus": "Healthy"}
        return self.instances[address]

    def metadata(self, request, body):
        instance = self.instances[request.client_address[0]]
        if (request.command, request.path) == ("PUT", "/latest/api/token"):
            return 200, TOKEN.encode()
        if request.headers["X-aws-ec2-metadata-token"] != TOKEN:
            return 401, b""
        pages = {"local-ipv4": instance["PrivateIpAddress"], "instance-id": instance["InstanceId"]}
        if allows(instance["role"], "s3:PutObject"):
            keys = {"AccessKeyId": instance["role"], "SecretAccessKey": "stand-in", "Token": "stand-in"}
            pages |= {"iam/security-credentials/": "role", "iam/security-credentials/role": json.dumps(keys)}
        page = pages.get(request.path.removeprefix("/latest/meta-data/"))
        return (200, page.encode()) if page else (404, b"")

    def s3(self, request, body):
        bucket, key = request.headers["Host"].removesuffix(f".{S3}"), urlsplit(request.path).path[1:]
        signer = re.search(r"Credential=(\w+)/\d+/us-east-1/", request.headers.get("Authorization", ""))
        if bucket == "releases" and (self.releases / key).is_file():
            return 200, self.releases / key
        if bucket == "logins" and key.startswith(f"{request.client_address[0]}/") and key in self.parcels:
            return 200, self.parcels[key][0].encode()
        action = (
            "s3:PutObject" if request.command == "PUT" else "s3:GetObjectVersion" if key else "s3:ListBucketVersions"
        )
        if bucket != "anchors" or not signer or not allows(signer[1], action, BUCKETS[bucket]):
            return 403, b""
        if request.command == "PUT":
            self.anchors[key] = body
        if key:
            return 200, self.anchors[key]
        versions = "".join(
            f"<Version><Key>{key}</Key><VersionId>1</VersionId><Size>{len(note)}</Size></Version>"
            for key, note in sorted(self.anchors.items())
        )
        return 200, f"<ListVersionsResult><IsTruncated>false</IsTruncated>{versions}</ListVersionsResult>".encode()

    def command_line(self, request, body):
        service, operation, *words, text, document, _ = body.decode().split("\0")
        role = self.instances[request.client_address[0]]["role"]
        try:
            if (service, operation) == ("s3", "cp"):
                return 200, self.copy(role, *words, text).encode()
            return 200, json.dumps(self.call(role, service, operation, json.loads(document)) or {}).encode()
        except Refusal as refusal:
            self.refused.append(str(refusal))
            return 400, str(refusal).encode()

    def check(self, role, action, resource):
        if not allows(role, action, resource):
            raise Refusal(f"{role} may not {action} on {resource}")

    def copy(self, role, source, target, text):
        bucket, key = (target if source == "-" else source).removeprefix("s3://").split("/", 1)
        self.check(role, "s3:PutObject" if source == "-" else "s3:GetObject", BUCKETS[bucket])
        if source == "-":
            self.parcels[key] = (text, now())
        return "" if source == "-" else self.parcels[key][0]

    def call(self, role, service, operation, request):
        service, name = service.removesuffix("api"), operation.title().replace("-", "")
        model = botocore.model.ServiceModel(MODELS.load_service_model(service, "service-2")).operation_model(name)
        report = botocore.validate.ParamValidator().validate(request, model.input_shape)
        if report.has_errors():
            raise Refusal(report.generate_report())
        action = f"{service}:{name}".replace("ListObjectsV2", "ListBucket")
        self.check(role, action, request.get("SecretId") or BUCKETS.get(request.get("Bucket"), ""))
        return getattr(self, operation.replace("-", "_"))(**request)

    def live(self):
        return [instance for instance in list(self.instances.values()) if instance["LifecycleState"] != "Terminated"]

    def describe_instances(self, Filters):
        groups = next(each["Values"] for each in Filters if each["Name"] == "tag:aws:autoscaling:groupName")
        return {"Reservations": [{"Instances": [each]} for each in self.live() if each["Tags"][0]["Value"] in groups]}

    def describe_auto_scaling_groups(self, AutoScalingGroupNames):
        members = [each for each in self.live() if each["Tags"][0]["Value"] in AutoScalingGroupNames]
        return {"AutoScalingGroups": [{"Instances": members}] if members else []}

    def find(self, instance_id):
        return next(each for each in self.live() if each["InstanceId"] == instance_id)

    def complete_lifecycle_action(self, InstanceId, **rest):
        self.find(InstanceId)["LifecycleState"] = "Terminating:Proceed"

    def set_instance_health(self, InstanceId, HealthStatus):
        self.find(InstanceId)["HealthStatus"] = HealthStatus

    def put_metric_data(self, Namespace, MetricData):
        self.metrics = {
            (Namespace, each["MetricName"], *each["Dimensions"][0].values()): each["Value"] for each in MetricData
        }

    def list_objects_v2(self, Bucket):
        listed = [{"Key": key, "LastModified": time} for key, (_, time) in list(self.parcels.items())]
        return {"Contents": listed} if listed else {}

    def delete_object(self, Bucket, Key):
        del self.parcels[Key]

    def describe_secret(self, SecretId):
        return {"VersionIdsToStages": {"1": ["AWSCURRENT"]}} if SecretId in self.secrets else {}

    def get_secret_value(self, SecretId):
        return {"SecretString": self.secrets[SecretId]}

    def put_secret_value(self, SecretId, SecretString, ClientRequestToken):
        if self.secrets.setdefault(SecretId, SecretString) != SecretString:
            raise Refusal("that version exists")
