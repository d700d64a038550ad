"""A scripted model server on loopback, which speaks Ollama's API and OpenAI's."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def fenced(code, tag="python"):
    return f"Here it is:\n```{tag}\n{code}\n```\nThat should do."


class Exchange(BaseHTTPRequestHandler):
    def log_message(self, *unused):
        pass

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.ollama = self.path == "/api/chat"
        self.started = False
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    def refuse(self, status, message, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps({"error": message if self.ollama else {"message": message}}).encode())

    def raw(self, text):
        if not self.started:
            self.started = True
            self.send_response(200)
            self.end_headers()
        self.wfile.write(text.encode())

    def line(self, value):
        self.raw(json.dumps(value) + "\n" if self.ollama else f": a comment\n\ndata: {json.dumps(value)}\n\n")

    def say(self, text):
        for start in range(0, len(text), 20):
            piece = {
                "role": "assistant",
                "content": text[start : start + 20],
                "thinking": "hm",
                "reasoning_content": "hm",
            }
            self.line({"message": piece, "done": False} if self.ollama else {"choices": [{"delta": piece}]})

    def end(self, reason="stop"):
        if self.ollama:
            self.line(
                {
                    "message": {"role": "assistant"},
                    "done": True,
                    "done_reason": reason,
                    "prompt_eval_count": 11,
                    "eval_count": 7,
                }
            )
            return
        self.line({"choices": [{"delta": {}, "finish_reason": reason}]})
        self.line({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}})
        self.raw("data: [DONE]\n\n")

    def wait_for_hang_up(self):
        self.rfile.read(1)


class Model(ThreadingHTTPServer):
    """Each of the replies answers one request for code: a text, or a function that is given the exchange."""

    def __init__(self, *replies, verdict="easy", api="ollama"):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.replies, self.verdict, self.api = list(replies), verdict, api
        self.requests, self.prompts = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def as_local(self):
        return {"model_api": self.api, "model_url": self.url, "model": "small"}

    def as_escalation(self):
        return {"escalation_api": self.api, "escalation_url": self.url, "escalation_model": "large"}

    def answer(self, exchange):
        self.requests.append(exchange)
        prompt = exchange.body["messages"][-1]["content"]
        if prompt.endswith("easy or hard."):
            reply = self.verdict
        elif prompt.endswith("Write no code yet."):
            reply = "1. Write it.\n2. Check it."
        else:
            self.prompts.append(prompt)
            reply = self.replies.pop(0) if self.replies else lambda e: e.refuse(400, "the script has run out")
        if callable(reply):
            reply(exchange)
        else:
            exchange.say(reply)
            exchange.end()
