import json
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from skills.declared import declared_skills
from tests.skills.desk import Desk


class Office(Desk):
    """Declares skills in TOML and calls them."""

    def load(self, toml):
        found, faults = declared_skills(self.folder, tomllib.loads(toml))
        self.skills = {each.spec.name: each for each in found}
        return faults

    def declare(self, toml):
        assert self.load(toml) == {}
        return next(iter(self.skills.values())).spec

    def call(self, name, kind="function", /, **params):
        skill = self.skills[name]
        return getattr(skill, kind)(self.context(), **skill.signature.parse(params))


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if answer == "hang":
            self.server.closing.wait()
            return
        status, reply, *headers = answer
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    """Gives `answers` in turn, the last one for ever, and keeps what it has `seen`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.seen, server.answers, server.closing = [], [(200, {"errcode": 0})], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("API", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("PASS", "s3cret/+word")
        yield server
        server.closing.set()
        server.shutdown()
