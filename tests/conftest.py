import os

import pytest

from tests.harness import Mailbox, Site
from tests.servers import Postgres, Valkey, postgres_programs


@pytest.fixture(scope="session")
def require():
    """Skips a test whose program is not installed, except in CI, which installs them all."""

    def require(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return require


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
