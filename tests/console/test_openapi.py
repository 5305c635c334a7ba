"""The API keeps to its description."""

import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.harness import step

CHECKS = [not_a_server_error, response_schema_conformance]


@pytest.fixture(scope="module")
def described(office):
    return office.get("/api/openapi.json")


def test_the_description_is_valid_and_says_what_each_route_does(described):
    schemathesis.openapi.from_dict(described).validate()
    operations = [each for path in described["paths"].values() for each in path.values()]
    assert {"/microphone", "/listener/messages", "/api/listeners/{node}"} <= described["paths"].keys()
    assert all(each["summary"] for each in operations)
    assert len({each["operationId"] for each in operations}) == len(operations)


def test_real_answers_fit_their_schemas(office, described):
    schema = schemathesis.openapi.from_dict(described)
    steps = (
        step("a", "t.write", text="甲"),
        step("b", "shop.export", button="导出"),
        step("c", "crm.tag", customer="丁", label="乙"),
    )
    run = office.run(*steps, sender="wang", chat="ops")
    filled = {"/api/runs/{id}": {"id": run["id"]}, "/api/chats/{chat}/messages": {"chat": "ops"}}
    for path, operations in described["paths"].items():
        if "content" in operations.get("get", {}).get("responses", {}).get("200", {}) and (
            path in filled or "{" not in path
        ):
            case = schema[path]["GET"].Case(
                path_parameters=filled.get(path), query={"detail": "true"} if path in filled else {}
            )
            response = case.call_and_validate(
                office.url, headers={"Authorization": f"Bearer {office.token}"}, checks=CHECKS
            )
            assert response.status_code == 200, path
    office.decide(run["id"], "cancel")
