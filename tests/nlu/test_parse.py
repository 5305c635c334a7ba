"""`zhaoban parse`, as a process."""

import json
import subprocess
import sys

WORKSPACE = """
[contacts."方总"]
email = "fang@example.com"
[datasets."出圃"]
source = "missing.csv"
"""
NOW = "2027-03-10T10:00:00"


def parse(folder, *arguments, lines=()):
    command = [sys.executable, "-c", "from zhaoban.cli import main; main()", "parse", "--workspace", folder, *arguments]
    stdin = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=True).stdout


def test_each_line_gets_an_answer_and_earlier_turns_count_as_accepted(tmp_path):
    (tmp_path / "zhaoban.toml").write_text(WORKSPACE, encoding="utf-8")
    lines = ["{", {"now": NOW, "turns": []}, {"now": NOW, "turns": ["上周出圃表发给芳总", "再来一次"]}]
    broken, empty, answer = map(json.loads, parse(tmp_path, "--jsonl", lines=lines).splitlines())
    assert "第 1 行" in broken["error"]
    assert "turns" in empty["error"]
    assert (answer["decision"], answer["steps"][-1]["params"]) == ("confirm", {"to": ["方总"]})
    assert "芳总" not in answer["text"]


def test_times_need_no_workspace(tmp_path):
    assert json.loads(parse(tmp_path, "--time", "--jsonl", lines=[{"now": NOW, "text": "后天"}])) == {
        "value": "2027-03-12"
    }


def test_an_exclusion_is_shown_as_the_values_that_remain(tmp_path):
    dimensions = 'dimensions = { "品种" = ["月季", "桂花", "银杏"] }'
    (tmp_path / "zhaoban.toml").write_text(WORKSPACE + dimensions, encoding="utf-8")
    answer = json.loads(parse(tmp_path, "--jsonl", lines=[{"turns": ["导出出圃数据，除了桂花"]}]))
    assert answer["steps"][0]["params"] == {"dataset": "出圃", "where": {"品种": ["月季", "银杏"]}}
