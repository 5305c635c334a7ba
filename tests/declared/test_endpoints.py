import json
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from skills.errors import Failure, NotDone
from tests.harness import free_port

TAG = """
[endpoints."crm.tag"]
description = "给客户打标签"
method = "post"
url = "${API}/customers/{customer}/tags?token=${PASS}"
headers = { Authorization = "Bearer ${PASS}", Idempotency-Key = "{ctx.key}" }
params.customer = "客户"
"""
LOOK = """
[endpoints.crm.look]
url = "${API}/look"
headers = { X-Auth = "${PASS}" }
"""


def failure_of(office, name="crm.tag", kind="function", **params):
    with pytest.raises(Failure) as caught:
        office.call(name, kind, **params or ({"customer": "甲"} if name == "crm.tag" else {}))
    assert "s3cret" not in caught.value.diagnosis.model_dump_json()
    return caught.value


@pytest.mark.parametrize(
    ("toml", "effect", "risk"),
    [
        (LOOK, "none", "low"),
        (LOOK + 'effect = "once"', "once", "high"),
        (TAG, "once", "high"),
        (TAG + 'effect = "repeatable"\nrisk = "low"', "repeatable", "low"),
    ],
)
def test_effect_and_risk_follow_the_method(office, toml, effect, risk):
    spec = office.declare(toml)
    assert (spec.effect, spec.risk) == (effect, risk)


def test_typed_values_keep_their_types_and_those_not_given_are_left_out(office, api):
    office.declare(
        TAG
        + """
        params.amount = { type = "number" }
        params.labels = { many = true, choices = ["重点", "续约"] }
        params.note = { required = false }
        params.day = { type = "date", default = 2026-03-01 }
        params.period = { type = "period" }
        query = { label = "{labels}", note = "{note}", from = "{period.start}", to = "{period.last_day}" }
        json = { n = "{amount}", text = "{amount}元 {{kept}}", in.labels = "{labels}", in.x = "{note}", d = "{day}" }
        output = "{customer}的单号是{reply.data.0.id}"
        """
    )
    api.answers = [(200, {"data": [{"id": 2**63 + 1}]})]
    output = office.call("crm.tag", customer="007", amount=5, labels=["重点", "续约"], period="2026-01-01/2026-02-01")
    assert output == f"007的单号是{2**63 + 1}"
    (request,) = api.seen
    assert json.loads(request.body) == {
        "n": 5,
        "text": "5元 {kept}",
        "in": {"labels": ["重点", "续约"]},
        "d": "2026-03-01",
    }
    assert parse_qs(urlsplit(request.path).query, keep_blank_values=True) == {
        "token": ["s3cret/+word"],
        "label": ["重点", "续约"],
        "from": ["2026-01-01"],
        "to": ["2026-01-31"],
    }
    assert (request.headers["Idempotency-Key"], request.headers["Authorization"]) == ("step", "Bearer s3cret/+word")


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("a甲/?#&=+%2Ee@:\"' {}$", min_size=1).filter(lambda text: text == text.strip()))
@example("${PASS}")
@example("{ctx.key}")
@example("%2e%2e")
@example("a&admin=1#")
def test_text_stays_text(office, api, text):
    office.declare(
        """[endpoints.echo]
        method = "PUT"
        url = "${API}/a/{v}/b?first={v}"
        query.second = "{v}"
        headers.X-Value = "{v}"
        form.third = "{v}"
        params.v = "值"
        """
    )
    office.call("echo", v=text)
    request = api.seen[-1]
    url = urlsplit(request.path)
    assert list(map(unquote, url.path.split("/"))) == ["", "a", text, "b"]
    assert parse_qs(url.query) == {"first": [text], "second": [text]}
    assert parse_qs(request.body.decode()) == {"third": [text]}
    assert request.headers["X-Value"].encode("latin-1").decode() == text


@pytest.mark.parametrize("customer", ["..", ".", "../admin", "a/../../b", "..\\b", "", "a\r\nX-Admin: 1"])
def test_a_value_that_would_change_the_request_is_refused(office, api, customer):
    office.declare(TAG.replace("{ctx.key}", "{customer}"))
    assert isinstance(failure_of(office, customer=customer), NotDone)
    assert api.seen == []


@pytest.mark.parametrize(
    ("more", "answer", "is_certain", "words"),
    [
        ("", (200, {"errcode": 40001, "errmsg": "bad s3cret/+word"}), False, "bad ***（errcode 40001）"),
        ("", (200, {"success": False, "message": "余额不足"}), False, "余额不足"),
        ("success = { code = 0 }", (200, '{"code": "7", "msg": "没有权限"}'.encode("gbk")), False, "没有权限"),
        ('success = "reply.code == 0"', (200, b"<html>login</html>"), False, "看不懂答复"),
        ('not_done = "reply.errcode in [1, 2]"', (200, {"errcode": 2}), True, "errcode"),
        ("status = 201", (200, {}), False, "没有办成"),
        ("", (401, b"?token=s3cret%2F%2Bword"), True, "HTTP 401"),
        ("", (409, {}), False, "HTTP 409"),
        ("", (502, b""), False, "HTTP 502"),
        ("", (307, b"", ("Location", "/elsewhere")), False, "HTTP 307"),
        ("timeout = 0.3", "hang", False, "超时"),
        ("max_mb = 0.01", (200, b"x" * 20_000), False, "太大"),
    ],
    ids=range(12),
)
def test_a_failed_write_is_in_doubt_unless_it_was_turned_away(office, api, more, answer, is_certain, words):
    office.declare(TAG + more)
    api.answers = [answer]
    failure = failure_of(office)
    assert isinstance(failure, NotDone) == is_certain
    assert words in str(failure)
    assert len(api.seen) == 1


def test_what_was_never_sent_is_not_done(office, api, monkeypatch):
    office.declare(TAG)
    monkeypatch.setenv("API", f"http://127.0.0.1:{free_port()}")
    refused = failure_of(office)
    monkeypatch.delenv("PASS")
    unset = failure_of(office)
    assert [(type(each).__name__, each.diagnosis.passing) for each in (refused, unset)] == [
        ("NotDone", True),
        ("MissingVariable", False),
    ]


@pytest.mark.parametrize(
    ("output", "value"),
    [("reply.fen / 100", 12.5), ("reply.fen * 0.01", 12.5), ("reply.数据.余额", 3), ("size(reply.name)", 2)],
)
def test_an_expression_means_what_it_does_in_a_workflow(office, api, output, value):
    office.declare(LOOK + f'output = "{output}"')
    api.answers = [(200, {"fen": 1250, "数据": {"余额": 3}, "name": "王芳"})]
    assert office.call("crm.look") == value


def test_a_read_follows_redirects_only_on_its_own_site(office, api):
    office.declare(LOOK + 'output = "reply.items.map(each, each.name)"')
    api.answers = [(302, b"", ("Location", "/moved")), (200, {"items": [{"name": "s3cret/+word"}, {"name": "乙"}]})]
    assert office.call("crm.look") == ["***", "乙"]
    api.answers = [(302, b"", ("Location", f"http://localhost:{api.server_port}/other"))]
    assert failure_of(office, "crm.look").diagnosis.code == "bad_redirect"
    assert [each.path for each in api.seen] == ["/look", "/moved", "/look"]
    api.answers = [(302, b"", ("Location", "/look"))]
    assert failure_of(office, "crm.look").diagnosis.code == "too_many_redirects"


def test_a_token_inside_the_address_is_hidden_but_the_site_is_not(office, api, monkeypatch):
    site = f"http://127.0.0.1:{api.server_port}"
    monkeypatch.setenv("HOOK", f"{site}/send?key=s3cret-key")
    office.declare('[endpoints.hook]\nurl = "${HOOK}"\nquery.page = 1')
    api.answers = [(200, {"link": f"{site}/send", "key": "s3cret-key"})]
    assert office.call("hook") == {"link": f"{site}/send", "key": "***"}
    assert api.seen[0].path == "/send?key=s3cret-key&page=1"


def test_a_download_is_a_file(office, api):
    office.declare(LOOK)
    api.answers = [(200, b"PK\x03\xff", ("Content-Disposition", "attachment; filename*=UTF-8''%E8%A1%A8.xlsx"))]
    (file,) = office.call("crm.look").files
    assert (file.name, office.shelf.fetch(file).read_bytes()) == ("表.xlsx", b"PK\x03\xff")


def test_an_effect_stands_though_its_output_cannot_be_read(office, api):
    office.declare(TAG + 'output = "{reply.id}"')
    assert "已经办好" in office.call("crm.tag", customer="甲")


CHECKED = (
    TAG
    + """
verify = { url = "${API}/customers/{customer}", success = "reply.errcode == 0 && customer in reply.names" }
undo = { method = "DELETE", url = "${API}/tags/{found.id}" }
"""
)


def test_verify_says_no_only_when_it_knows(office, api):
    office.declare(CHECKED)
    api.answers = [(200, {"errcode": 0, "names": ["甲"]}), (200, {"errcode": 0, "names": []}), (404, b"")]
    assert [office.call("crm.tag", "verifier", customer="甲") for _ in range(3)] == [True, False, False]
    for answer in (200, {"errcode": 42001}), (500, b""), (401, b""), (200, b"<html>"):
        api.answers = [answer]
        failure_of(office, kind="verifier")


def test_undo_finds_the_record_and_has_the_credentials_but_not_the_key(office, api):
    office.declare(CHECKED)
    api.answers = [(200, {"errcode": 0, "names": ["甲"], "id": 17}), (204, b"")]
    office.call("crm.tag", "undoer", customer="甲")
    undo = api.seen[1]
    assert (undo.method, undo.path) == ("DELETE", "/tags/17")
    assert (undo.headers["Authorization"], undo.headers["Idempotency-Key"]) == ("Bearer s3cret/+word", None)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("method", "metod", "metod：没有这个设置项，是不是想写 method"),
        ('"post"', '"FETCH"', "method：只能是"),
        ("${API}/", "https://{customer}.example.com/", "url：参数不能写在主机名里"),
        ("${API}/", "${API}{customer}/", "url：参数不能写在主机名里"),
        ("${API}", "", "url：要写成"),
        ("/{customer}", "/{client}", "url：{client} 不是它的参数"),
        ("/{customer}", "/${params.customer}", "参数要写成 {customer}"),
        ('"客户"\n', '{ type = "text" }', "params.customer.type：只能是"),
        ('"客户"\n', '{ type = "integer", default = "多" }', "params.customer：default"),
        ('"客户"\n', '{ pattern = "(" }', "params.customer：pattern"),
        ("method", 'says = ["给{client}打标签"]\nmethod', "says 里的 {client}"),
        ("method", 'success = "errcode == 0"\nmethod', "success：没有 errcode"),
        ("method", 'success = "reply.errcode = 0"\nmethod', "success：reply.errcode = 0 不是有效的 CEL"),
        ("method", 'output = "${PASS}"\nmethod', "output："),
        ("method", 'verify.url = "${API}/a"\nmethod', "verify.success："),
        ("method", 'undo.url = "${API}/a"\nmethod', "undo.method："),
        ('method = "post"', "json = {}", "method：带 json"),
    ],
)
def test_a_wrong_declaration_is_named_and_costs_only_itself(office, old, new, fault):
    faults = office.load(LOOK + TAG.replace(old, new))
    assert fault in faults['endpoints."crm.tag"']
    assert list(office.skills) == ["crm.look"]
