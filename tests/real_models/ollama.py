"""An Ollama of the test's own, on loopback, with a model from Hugging Face."""

import contextlib
import os
import socket
import subprocess

import httpx2

from tests.support.stack import ROOT, wait_until

# The best first. Both have the same form of chat.
CANDIDATES = ["Qwen/Qwen2.5-Coder-1.5B-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct"]
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
MODELFILE = '''FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER seed 1
PARAMETER num_thread %d
'''
PROGRAM, HOME = ROOT / "build/ollama/bin/ollama", ROOT / "build/models"


def download(repository):
    """Returns the folder, or None if the hub does not serve it."""
    folder = HOME / repository
    folder.mkdir(parents=True, exist_ok=True)
    for name in (name for name in FILES if not (folder / name).exists()):
        url = f"https://huggingface.co/{repository}/resolve/main/{name}"
        with httpx2.stream("GET", url, follow_redirects=True, timeout=300) as response:
            if response.status_code in (401, 403, 404):
                return None
            with (folder / "partial").open("wb") as partial:
                partial.writelines(response.raise_for_status().iter_bytes())
        (folder / "partial").rename(folder / name)
    return folder


@contextlib.contextmanager
def ollama():
    """Yields its URL and the model's name."""
    asked = [name] if (name := os.environ.get("RUNMOAT_TEST_MODEL")) else CANDIDATES
    folder = next(filter(None, map(download, asked)), None)
    assert folder, f"none of {asked} can be downloaded"
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    options = {"env": {"HOME": str(HOME), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}, "cwd": folder}
    (folder / "Modelfile").write_text(MODELFILE % len(os.sched_getaffinity(0)))
    with (
        (HOME / "log").open("w") as log,
        subprocess.Popen([PROGRAM, "serve"], stdout=log, stderr=log, **options) as server,
    ):
        try:
            wait_until(lambda: "Listening on" in (HOME / "log").read_text(), "Ollama starts")
            name = folder.name.lower()
            if subprocess.run([PROGRAM, "show", name], stdout=log, stderr=log, **options).returncode:
                subprocess.run([PROGRAM, "create", "-q", "q4_K_M", name], stdout=log, stderr=log, check=True, **options)
            yield f"http://{host}", name
        finally:
            server.terminate()
