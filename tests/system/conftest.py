from pathlib import Path

import pytest

from tests.harness import Site, until

COMPANY = """
[contacts."王芳"]
email = "wang@example.com"
accounts = ["web:wang"]

[contacts."李总"]
email = "li@example.com"
accounts = ["web:li", "web:li2"]
role = "approver"

[contacts."张总"]
email = "zhang@example.com"
accounts = ["web:zhang"]
role = "admin"

[groups."运营群"]
chat = "web:ops"

[groups."管理群"]
chat = "web:leads"
"""


class Lab(Site):
    """A small company with the probe plugin."""

    def __init__(self, root):
        self.witness = root / "witness"
        self.witness.mkdir()
        super().__init__(root, WITNESS=str(self.witness), CRM_SECRET="hunter2-secret")
        self.write("zhaoban.toml", COMPANY)
        self.write("plugins/probe.py", Path(__file__).with_name("probe_plugin.py").read_text("utf-8"))

    def lines(self, name):
        path = self.witness / name
        return path.read_text().splitlines() if path.exists() else []

    def await_line(self, name, count=1):
        until(lambda: len(self.lines(name)) >= count, what=lambda: name)

    def open(self, gate):
        (self.witness / gate).touch()


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    """Not started, so that a module can add to it first."""
    lab = Lab(tmp_path_factory.mktemp("lab"))
    yield lab
    lab.close()
