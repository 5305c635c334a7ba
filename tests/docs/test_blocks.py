"""The pages' TOML loads as settings, and their YAML as workflows, rules and schedules."""

import re
import time
import tomllib

import pytest
import tomlkit
import yaml

from engine.documents import Document, DocumentError
from engine.workflows import workflow_in
from scheduler.rules.rule import rule_in
from scheduler.schedules.files import read_files
from scheduler.schedules.timing import Almanac
from skills.declared.loading import Loading
from skills.workspace import Workspace
from tests.docs.pages import blocks
from zhaoban.catalog import builtin_specs
from zhaoban.demo import SAMPLE_WORK
from zhaoban.sections import load_settings
from zhaoban.setup.doctor import other_sections

COMPANY = {
    "contacts": {"李总": {}, "财务部": {}},
    "dingtalk": {"client_id": "ding1", "client_secret": "secret"},
    "wecom": {"bot_id": "aib1", "secret": "secret"},
}
# Where a page's blocks go if they begin with no heading.
HEADINGS = {"docs/data.md": '[datasets."订单"]', "docs/dingtalk.zh-CN.md": "[dingtalk]"}
VALUES = {"WECOM_NOTICE_WEBHOOK": "https://example.com/cgi-bin/webhook/send?key=1"}
SETTINGS = [block for block in blocks("toml") if not block.values[1].startswith("[project")]
DEMO = [pytest.param("", path.read_text("utf-8"), id=path.stem) for path in sorted(SAMPLE_WORK.rglob("*.yaml"))]


@pytest.mark.parametrize(("page", "text"), SETTINGS)
def test_toml_loads_as_settings(page, text, tmp_path, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(variable, VALUES.get(variable, "x" * 43))
    written = tomllib.loads(text if text.startswith(("[", "#")) else f"{HEADINGS[page]}\n{text}")
    settings = COMPANY | {name: COMPANY.get(name, {}) | section for name, section in written.items()}
    (tmp_path / "zhaoban.toml").write_text(tomlkit.dumps(settings), "utf-8")
    load_settings(tmp_path, has_workers=True)
    assert [*other_sections(tmp_path)] == []
    # MCP servers are read, but not started.
    declared, servers = Loading(tmp_path, written | {"mcp": {}}), Loading(tmp_path, written)
    declared.load()
    servers.servers()
    assert declared.faults | servers.faults == {}


def steps_in(text, folder):
    keys = yaml.safe_load(text)
    if "source" in keys:
        return rule_in(Document("block", text)).steps
    if "when" not in keys:
        return workflow_in(Document("block", text)).steps
    (folder / "block.yaml").write_text(text, "utf-8")
    written = read_files(folder)["block.yaml"]
    assert not isinstance(written, DocumentError), written
    Almanac(Workspace()).timing(written.file.when, time.time())
    return written.steps


@pytest.mark.parametrize(("page", "text"), blocks("yaml") + DEMO)
def test_yaml_loads_and_names_real_skills_and_parameters(page, text, tmp_path):
    params = {spec.name: {param.name for param in spec.params} for spec in builtin_specs()}
    for step in steps_in(text, tmp_path):
        assert {*step.params, *step.expressions} <= params[step.skill]
