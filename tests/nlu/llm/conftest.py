import pytest

from tests.emulators.llm import KEY, MODEL, ScriptedLlm
from tests.nlu.llm.desk import Desk


@pytest.fixture
def llm():
    with ScriptedLlm() as llm:
        yield llm
        llm.settle()


@pytest.fixture
async def open_desk(llm):
    desks = []

    def open_desk(**settings):
        desks.append(Desk(**{"base_url": llm.url, "api_key": KEY, "model": MODEL} | settings))
        return desks[-1]

    yield open_desk
    for desk in desks:
        await desk.llm.close()


@pytest.fixture
def desk(open_desk):
    return open_desk()
