import pytest

from engine.database import open_database
from engine.store import Store
from tests.rules.rig import Rig


@pytest.fixture
async def store(request, tmp_path):
    is_server = getattr(request, "param", None) == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if is_server else f"sqlite:///{tmp_path / 'test.db'}"
    store = Store(open_database(url))
    assert await store.try_open()
    yield store
    await store.close()


@pytest.fixture
def rig(store, tmp_path):
    return Rig(store, tmp_path / "rules")
