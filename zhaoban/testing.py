"""The pytest fixtures for plugins. pytest imports this in every project, so it imports nothing of the product."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from zhaoban.rehearsal.chat import Chat


@pytest.fixture(scope="module")
def zhaoban_workspace(request: pytest.FixtureRequest) -> Path | None:
    """The nearest folder above the test that has zhaoban.toml or plugins/. Override it to name another."""
    for folder in request.path.parents:
        if (folder / "zhaoban.toml").is_file() or (folder / "plugins").is_dir():
            return folder
        if (folder / "pyproject.toml").is_file():
            break  # A package's plugin is found by its entry point.
    return None


@pytest.fixture
def zhaoban_chat(zhaoban_workspace: Path | None, tmp_path_factory: pytest.TempPathFactory) -> Iterator["Chat"]:
    """A chat with a real Zhaoban, which starts in a copy of the workspace at the first thing said."""
    with _chat(zhaoban_workspace, tmp_path_factory) as chat:
        yield chat


@pytest.fixture(scope="module")
def zhaoban_module_chat(zhaoban_workspace: Path | None, tmp_path_factory: pytest.TempPathFactory) -> Iterator["Chat"]:
    """One conversation for all the tests of a file, which then start Zhaoban only once."""
    with _chat(zhaoban_workspace, tmp_path_factory) as chat:
        yield chat


@contextmanager
def _chat(workspace: Path | None, tmp_path_factory: pytest.TempPathFactory) -> Iterator["Chat"]:
    from zhaoban.rehearsal.chat import Chat
    from zhaoban.rehearsal.stage import Stage

    stage = Stage(workspace, tmp_path_factory.mktemp("zhaoban"))
    try:
        yield Chat(stage)
    finally:
        print(stage.close())
