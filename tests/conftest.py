import gc
import os

import pytest
import structlog

from skills import settings
from tests import harness
from tests.browsing import FLAGS, LAPTOP, find_browser
from tests.harness import Mailbox, Site
from tests.servers import Postgres, Valkey, postgres_programs

harness.may_fork = "TEST_ZHAOBAN" not in os.environ
gc.set_threshold(50_000)  # As the command does.
# The default draws each traceback with its locals, which takes seconds: long enough to lose PostgreSQL's session.
structlog.configure(processors=[structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)])

_SLOWEST_FIRST = ("system", "browser", "operations", "console", "examples", "declared")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, since many tests wait for a lease or a retry."""
    return min(8, os.cpu_count() + 3)


def pytest_collection_modifyitems(items):
    """So that no long test is left to run alone at the end."""
    ranks = {folder: rank for rank, folder in enumerate(_SLOWEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
    gc.freeze()


@pytest.fixture(scope="session")
def require():
    """Skips a test whose program is not installed, except in CI, which installs them all."""

    def require(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return require


@pytest.fixture(autouse=True)
def _forget_secrets():
    """One test's password must not be blanked out of another's messages."""
    yield
    settings._revealed.clear()


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.close()


@pytest.fixture
def mailbox():
    mailbox = Mailbox()
    mailbox.start()
    yield mailbox
    mailbox.stop()


@pytest.fixture
def valkey(tmp_path):
    server = Valkey(tmp_path).start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres(require):
    require(postgres_programs(), "PostgreSQL")
    server = Postgres().start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    """The WAV file that the browser hears. It is read each time the microphone opens."""
    return tmp_path_factory.mktemp("microphone") / "said.wav"


@pytest.fixture(scope="module")
def chromium(require, microphone):
    """For one module only: while it is open, sync Playwright holds the thread's event loop."""
    from playwright.sync_api import expect, sync_playwright

    program = require(find_browser(), "Chromium")
    expect.set_options(timeout=30_000)
    hearing = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS + hearing)


@pytest.fixture
def visit(chromium):
    """Opens a link in a fresh profile. A script error or a breach of the page's policy fails the test."""
    problems = []

    def visit(link, device=LAPTOP, **options):
        context = chromium.new_context(locale="zh-CN", reduced_motion="reduce", **device, **options)
        context.on("weberror", lambda event: problems.append(event.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page = context.new_page()
        page.goto(link)
        return page

    yield visit
    for context in chromium.contexts:
        context.close()
    assert not problems
