"""A client of the bridge that holds every answer to the OpenAPI document."""

import json
import re
from urllib.parse import urlencode

import httpx2
import jsonschema
from websockets.sync.client import connect

from tests.support.stack import ROOT

DOCUMENT = json.loads((ROOT / "docs/openapi.json").read_text())


def operation(method, path):
    template = re.sub(r"^(/v1/(?:runs|keys|policies|principals|workers))/[^/]+", r"\1/{id}", path)
    return template, DOCUMENT["paths"].get(template, {}).get(method.lower())


def check(value, described):
    schema = described["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({"components": DOCUMENT["components"], "allOf": [schema]}).validate(value)


class Api:
    def __init__(self, url, secret=None, **options):
        self.url, self.secret = url, secret
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        self.http = httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False, **options)
        self.succeeded = set()

    @classmethod
    def of(cls, url, client, **options):
        return cls(url, client.value("select runmoat.create_key()"), **options)

    def send(self, method, path, /, body=None, headers=None, **query):
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        response = self.http.request(method, path, content=content, params=query, headers=headers)
        template, described = operation(method, path)
        if response.status_code >= 400:
            check(response.json(), DOCUMENT["components"]["responses"]["Error"])
            return response
        self.succeeded.add((method.lower(), template))
        answer = described["responses"][str(response.status_code)]
        assert response.headers["Content-Type"].split(";")[0] in answer["content"]
        assert set(query) <= {parameter.get("name") for parameter in described.get("parameters", [])}
        if "application/json" in answer["content"]:
            check(response.json(), answer)
        if isinstance(body, dict):
            check(body, described["requestBody"])
        return response

    def ask(self, method, path, /, body=None, **query):
        response = self.send(method, path, body, **query)
        assert response.status_code < 300, response.text
        return response.json()

    def get(self, path, **query):
        return self.ask("GET", path, **query)

    def post(self, path, **body):
        return self.ask("POST", path, body or None)

    def status(self, method, path, /, body=None, **query):
        return self.send(method, path, body, **query).status_code

    def socket(self, run_id, cursor=None, by_header=True, **options):
        url = f"ws{self.url[4:]}/v1/runs/{run_id}/stream" + (f"?{urlencode({'cursor': cursor})}" if cursor else "")
        headers = {"Authorization": f"Bearer {self.secret}"} if by_header else {}
        return connect(url, additional_headers=headers, proxy=None, **options)
