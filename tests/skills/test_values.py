import json

import pytest

from skills.values import File, Result

FILE = {"sha256": "a" * 64, "name": "表.xlsx", "size": 1}


@pytest.mark.parametrize(
    "output", [{"text": "hi", "files": ["a.txt"]}, {"text": 1, "files": []}, FILE | {"sha256": "x"}, [1]]
)
def test_any_output_can_be_shown(output):
    result = Result.model_validate(output)
    assert (json.loads(result.text), result.files) == (output, [])


def test_files_are_found_in_any_output():
    for output in (FILE, {"text": "", "files": [FILE]}, {"made": [FILE]}):
        assert Result.model_validate(output).files == [File(**FILE)]


@pytest.mark.parametrize("fields", [{"text": "好"}, {"files": [File(**FILE)]}, {"text": "好", "caution": "旧"}, {}])
def test_a_result_is_made_from_any_of_its_fields(fields):
    assert {name: getattr(Result(**fields), name) for name in fields} == fields
    assert Result(**fields).text == fields.get("text", "")
