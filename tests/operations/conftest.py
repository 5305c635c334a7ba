from pathlib import Path

import pytest

from tests.bot.conftest import rig  # noqa: F401
from tests.harness import Site
from tests.system.conftest import COMPANY


class Office(Site):
    """Workspaces of one test share their witness, as a restored one shares the world with its original."""

    def __init__(self, root, witness):
        super().__init__(root, WITNESS=str(witness))
        self.witness = witness

    def furnish(self, settings=""):
        self.write("zhaoban.toml", COMPANY + settings)
        self.write("plugins/office.py", Path(__file__).with_name("office_plugin.py").read_text("utf-8"))
        return self

    def effects(self):
        path = self.witness / "effects"
        return path.read_text("utf-8").splitlines() if path.exists() else []


@pytest.fixture
def offices(tmp_path):
    made = []

    def make(name):
        made.append(Office(tmp_path / name, tmp_path))
        return made[-1]

    yield make
    for office in made:
        office.close()
