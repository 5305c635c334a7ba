"""Runs the product as its users do: real processes, reached over HTTP on loopback."""

import email
import email.policy
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from urllib.parse import quote

import psutil
import urllib3
from aiosmtpd.controller import Controller

from tests.forking import Forked, can_fork

# Set to test an installed copy instead of the checkout.
ZHAOBAN = [os.environ["TEST_ZHAOBAN"]] if "TEST_ZHAOBAN" in os.environ else [sys.executable, "-P", "-m", "zhaoban"]
TOKEN = "test-admin-token"
may_fork = False
"""Set for tests. A benchmark starts the real command, whose time and memory it measures."""


def free_port():
    """From below the range that outgoing connections use, so that none takes it during a restart."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 12000 + secrets.randbelow(18000))) as server:
            return server.getsockname()[1]


def until(probe, seconds=30, what=None):
    began = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - began
        assert waited < seconds, f"gave up waiting for {what() if what else probe}"
        time.sleep(min(0.02 + waited / 20, 0.15))
    return value


def environment(**extra):
    # Without bytecode, each of hundreds of processes would compile the product again.
    left_out = ("ZHAOBAN_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(left_out)} | extra


def launch(arguments, variables, cwd, stdin, stdout, stderr):
    """`zhaoban` in a session of its own, with its streams on these files."""
    arguments, env = [*map(str, arguments)], environment(**variables)
    if may_fork and can_fork(variables):
        return Forked(arguments, env, cwd, stdin, stdout, stderr)
    with Path(stdin).open() as reads, stdout.open("a") as writes, stderr.open("a") as complains:
        streams = {"stdin": reads, "stdout": writes, "stderr": complains}
        return subprocess.Popen([*ZHAOBAN, *arguments], env=env, cwd=cwd, start_new_session=True, **streams)


def zhaoban(*arguments, stdin=None, **variables):
    with TemporaryDirectory() as folder:
        given, output, errors = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_text(stdin or "", "utf-8")
        process = launch(arguments, variables, Path.cwd(), given, output, errors)
        try:
            code = process.wait(60)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, code, output.read_text("utf-8"), errors.read_text("utf-8"))


class Process:
    def __init__(self, command, log, **options):
        self.log = log
        with log.open("a") as output:
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)

    def family(self):
        try:
            head = psutil.Process(self.popen.pid)
            return [head, *head.children(recursive=True)] if self.popen.poll() is None else []
        except psutil.Error:
            return []

    def signal_all(self, number):
        for member in self.family():
            with suppress(psutil.Error):
                member.send_signal(number)

    def freeze(self):
        self.signal_all(signal.SIGSTOP)

    def thaw(self):
        self.signal_all(signal.SIGCONT)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.popen.wait()

    def stop(self, number=signal.SIGTERM):
        self.popen.send_signal(number)
        return self.popen.wait(40)


class Product(Process):
    def __init__(self, arguments, log, variables, cwd):
        self.log = log
        log.touch()
        self.popen = launch(arguments, variables, cwd, os.devnull, log, log)


class Mailbox:
    """A real SMTP server that keeps what it gets."""

    def __init__(self):
        self.port = free_port()
        self.mails = []
        self._controller = None

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None


class Site:
    """A workspace, and the processes that were started for it."""

    def __init__(self, root: Path, **env):
        self.root = root
        self.folder = root / "workspace"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.token = TOKEN
        self.env = env
        self.processes = []
        self._http = urllib3.PoolManager(retries=False, maxsize=16)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def write(self, name, text, mode="w"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(dedent(text))

    def spawn(self, *arguments, log, **env):
        variables = {"ZHAOBAN_TOKEN": self.token} | self.env | env
        self.processes.append(Product(arguments, self.root / f"{log}.log", variables, self.root))
        return self.processes[-1]

    def start(self, command="up", *extra, wait=True):
        self.coordinator = self.spawn(
            command, "--workspace", self.folder, "--port", self.port, *extra, log="coordinator"
        )
        if wait:
            until(lambda: self.is_healthy() or self.coordinator.popen.poll() is not None, 60)
            assert self.is_healthy(), self.coordinator.log.read_text()
        return self.coordinator

    def worker(self, name, *extra, folder=None, wait=True, **env):
        options = ["--workspace", folder or self.folder, "--name", name, "--coordinator", self.url, *extra]
        process = self.spawn("worker", *options, log=f"worker-{name}", **env)
        if wait:
            self.await_node(name, "online")
        return process

    def await_node(self, name, state):
        until(lambda: any((node["name"], node["state"]) == (name, state) for node in self.get("/api/nodes")["nodes"]))

    def command(self, *arguments):
        return zhaoban(*arguments, "--workspace", self.folder, ZHAOBAN_TOKEN=self.token)

    def kill_all(self):
        for process in self.processes:
            process.kill()

    def close(self):
        self.kill_all()
        for log in sorted(self.root.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text(errors='replace')[-6000:]}")

    def is_healthy(self):
        try:
            return self._http.request("GET", self.url + "/healthz", timeout=2).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def request(self, method, path, body=None, token=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token if token is None else token}"} | (headers or {})
        options = {"timeout": 70} | options | ({"body": body} if isinstance(body, bytes) else {"json": body})
        return self._http.request(method, self.url + path, headers=headers, **options)

    def get(self, path):
        response = self.request("GET", path)
        assert response.status == 200, response.data.decode()
        return response.json()

    def post(self, path, body=None):
        response = self.request("POST", path, body)
        assert response.status == 200, response.json()
        return response.json()

    def submit(self, *steps, **options):
        return self.post("/api/runs", {"steps": list(steps), **options})["id"]

    def look(self, run_id, wait=40):
        return self.get(f"/api/runs/{run_id}?wait={wait}&detail=true")

    def run(self, *steps, **options):
        return self.look(self.submit(*steps, **options))

    def await_state(self, run_id, state):
        until(lambda: self.look(run_id, 0)["state"] == state, what=lambda: self.look(run_id, 0))
        return self.look(run_id, 0)

    def decide(self, run_id, choice, **options):
        return self.post(f"/api/runs/{run_id}/decisions", {"choice": choice, **options})

    def chat(self, name="ops"):
        return WebChat(self, name)


def step(name, skill, /, *after, **params):
    return {"id": name, "skill": skill, "params": params, "after": list(after)}


class WebChat:
    def __init__(self, site, name):
        self._site = site
        self._path = f"/api/chats/{quote(name)}"
        self._seen = len(self.replies())

    def replies(self):
        return [message for message in self._site.get(self._path + "/messages")["messages"] if message["from_bot"]]

    def say(self, sender, text, message_id=None):
        self._site.post(
            self._path + "/messages", {"id": message_id or secrets.token_hex(6), "sender": sender, "text": text}
        )

    def click(self, sender, card, label):
        value = next(button["value"] for button in card["buttons"] if button["label"] == label)
        self._site.post(self._path + "/clicks", {"sender": sender, "value": value})

    def reply(self, has_file=False):
        """The next message from the bot, passing over its 收到."""
        while True:
            message = until(lambda: self.replies()[self._seen :], what=self.replies)[0]
            self._seen += 1
            if not re.search("^收到，正在", message["text"], re.MULTILINE):
                assert message["files"] or not has_file, message
                return message

    def ask(self, sender, text):
        self.say(sender, text)
        return self.reply()

    def download(self, file):
        response = self._site.request("GET", file["url"])
        assert response.status == 200
        return response.data
