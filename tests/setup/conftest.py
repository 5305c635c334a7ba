import os
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from zhaoban.cli import app
from zhaoban.errors import StartError


@pytest.fixture(autouse=True)
def own_environment():
    """Commands load a workspace's secrets into the process."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ZHAOBAN_")}
    with patch.dict(os.environ, kept, clear=True):
        yield


@pytest.fixture
def command(tmp_path):
    """Runs a command in this process, on the workspace `tmp_path`. Gives its exit code and what it said."""

    def run(*arguments, answers=""):
        result = CliRunner().invoke(app, [*map(str, arguments), "--workspace", str(tmp_path)], input=answers)
        if isinstance(result.exception, StartError):
            return 1, f"{result.output}{result.exception}"
        assert result.exception is None or isinstance(result.exception, SystemExit), repr(result.exception)
        return result.exit_code, result.output

    return run
