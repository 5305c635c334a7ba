import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.bot.conftest import rig  # noqa: F401
from tests.harness import Site
from tests.system.conftest import COMPANY
from zhaoban.cli import app


class Office(Site):
    """Workspaces of one test share their witness, as a restored one shares the world with its original."""

    def __init__(self, root, witness):
        super().__init__(root, WITNESS=str(witness))
        self.witness = witness

    def furnish(self, settings=""):
        self.write("zhaoban.toml", COMPANY + settings)
        self.write("plugins/office.py", Path(__file__).with_name("office_plugin.py").read_text("utf-8"))
        return self

    def command(self, *arguments):
        """In this process, which has imported the product already. It raises unless the command succeeds."""
        arguments = [*map(str, arguments), "--workspace", str(self.folder)]
        result = CliRunner().invoke(app, arguments, env={"ZHAOBAN_TOKEN": self.token}, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    def effects(self):
        path = self.witness / "effects"
        return path.read_text("utf-8").splitlines() if path.exists() else []


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(
        os, "environ", {name: text for name, text in os.environ.items() if name != "ZHAOBAN_DATABASE_URL"}
    )
    monkeypatch.setattr(os, "sync", lambda: None)  # It waits for all that the machine has written.


@pytest.fixture
def offices(tmp_path):
    made = []

    def make(name):
        made.append(Office(tmp_path / name, tmp_path))
        return made[-1]

    yield make
    for office in made:
        office.close()
