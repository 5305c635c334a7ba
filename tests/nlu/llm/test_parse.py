"""`zhaoban parse` with an LLM, workflows and broken files."""

import json

import pytest

from tests.emulators.llm import KEY, plan, raw
from tests.harness import step, zhaoban
from tests.nlu.llm.desk import LAST_WEEK, NOW
from tests.system.conftest import COMPANY

SALES = '[datasets."销售"]\nsource = "销售.csv"\ndate = "日期"\nmeasures = ["销售额"]\n'


def parse(site, *conversations, **env):
    lines = "".join(json.dumps({"now": NOW.isoformat(), "turns": turns}) + "\n" for turns in conversations)
    done = zhaoban("parse", "--workspace", site.folder, "--jsonl", stdin=lines, **env)
    return [json.loads(line) for line in done.stdout.splitlines()], done


def test_it_asks_the_llm_that_the_workspace_names(site, llm):
    site.write("zhaoban.toml", COMPANY + SALES + llm.settings)
    sent = plan(step("a", "data.fetch", dataset="销售", period="上周"), step("b", "mail.send", "a", to=["李总"]))
    llm.will(sent, sent, raw(503, "{}"))
    odd = "帮我盘盘上周那摊子生意"
    answers, done = parse(site, ["把上周的销售数据整理成报表"], [odd], [odd, "对"], ["老规矩走一波"], LLM_API_KEY=KEY)
    assert [answer["decision"] for answer in answers] == ["run", "confirm", "run", "none"]
    assert answers[2]["steps"][0]["params"]["period"] == LAST_WEEK
    assert "503" in done.stderr


def test_it_knows_workflows_and_loads_no_llm_client_without_one(site):
    site.write("zhaoban.toml", COMPANY)
    site.write(
        "workflows/shop.yaml",
        "name: shop.close\nsays: [门店打烊]\nsteps: [{skill: chat.post, params: {to: [运营群], text: 打烊}}]",
    )
    (answer,), done = parse(site, ["门店打烊"], PYTHONPROFILEIMPORTTIME="1")
    assert answer["steps"][0]["skill"] == "shop.close"
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"nlu.understander", "openai", "polars", "nlu.llm.planner"} == {"nlu.understander"}


@pytest.mark.parametrize(("name", "text"), [("plugins/bad.py", "1 / 0"), ("workflows/bad.yaml", "steps: [")])
def test_a_broken_file_is_named(site, name, text):
    site.write("zhaoban.toml", COMPANY)
    site.write(name, text)
    _, done = parse(site, ["你好"])
    assert (done.returncode, name in done.stderr, "Traceback" in done.stderr) == (1, True, False)
