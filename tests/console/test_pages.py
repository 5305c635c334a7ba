"""The console in a real browser."""

from playwright.sync_api import expect

from tests.browsing import PHONE, press
from tests.console.visitor import ask_for_link
from tests.harness import step

MARKUP = "<img src=x onerror=alert(1)><b id=bold>粗</b>"


def go(page, address):
    page.evaluate("address => location.hash = address", f"#/{address}")


def state(page):
    return page.locator(".page-head .badge")


def test_a_failed_run_is_followed_from_the_overview_and_completes_with_another_parameter(office, visit):
    steps = step("first", "t.echo", value="好"), step("export", "shop.export", "first", button="导出")
    run = office.run(*steps, step("last", "t.echo", "export"), sender="wang", chat="ops", goal="把后台的订单导出来")
    page = visit(ask_for_link(office, "zhang"))
    press(page, "登录")
    page.get_by_role("link", name="把后台的订单导出来").click()
    card, story = page.get_by_role("region", name="这一步"), page.get_by_role("region", name="经过")
    page.locator("[data-step=first]").click()
    expect(card).to_contain_text("t.echo")
    page.locator("[data-step=export][data-tone=bad]").click()
    expect(card).to_contain_text("页面上没有“导出”。")
    expect(card.get_by_role("img", name="页面.png")).to_have_js_property("naturalWidth", 1)
    press(card, "改参数")
    page.get_by_role("dialog").get_by_label("button").fill("下载")
    press(page, "改好了，重试")
    expect(state(page)).to_have_text("已完成")
    expect(page.locator("[data-step][data-tone=good]")).to_have_count(3)
    for words in ("王芳在运营群说", "理解为", "张总要求重试", "导出好了", "local-1", "消息已送达：运营群"):
        expect(story).to_contain_text(words)
    assert office.look(run["id"])["steps"][1]["params"] == {"button": "下载"}


def test_the_form_reads_each_kind_of_parameter_and_shows_a_refusal(office, console):
    given = {
        "code": "007",
        "period": "2026-12-01/2027-01-01",
        "to": ["王芳"],
        "where": {"渠道": ["门店，一号"]},
        "top": 9,
    }
    run = office.run(step("a", "t.form", **given), sender="wang")
    page = console(f"runs/{run['id']}", "wang")
    press(page, "改参数")
    form = page.get_by_role("dialog")
    expect(form.get_by_label("最后一天")).to_have_value("2026-12-31")
    form.get_by_label("最后一天").fill("2026-11-15")
    press(form, "李总")
    form.get_by_label("前几名").clear()
    form.get_by_label("排序").select_option(label="从低到高")
    form.get_by_label("is_final").select_option(label="是")
    press(form, "改好了，重试")
    expect(form.get_by_role("alert")).to_contain_text("period")
    form.get_by_label("最后一天").fill("2026-12-15")
    press(form, "改好了，重试")
    expect(state(page)).to_have_text("已完成")
    output = office.look(run["id"])["steps"][0]["output"]
    assert output == ["007", "2026-12-01/2026-12-16", ["王芳", "李总"], given["where"], 5, "asc"]


def test_an_approval_on_a_phone_reaches_the_requesters_open_page_and_is_undone(office, console):
    run = office.run(step("a", "crm.tag", customer="戊公司", label="VIP"), sender="wang", goal="给戊公司打上VIP标签")
    wang, li = console(f"runs/{run['id']}", "wang"), console("", "li", PHONE)
    expect(wang.get_by_text("等待审批：")).to_be_visible()
    expect(wang.get_by_role("button", name="批准")).to_have_count(0)
    li.get_by_role("link", name="给戊公司打上VIP标签").tap()
    li.get_by_role("button", name="批准").tap()
    expect(wang.get_by_role("region", name="经过")).to_contain_text("李总批准了")
    expect(state(li)).to_have_text("已完成")
    press(wang, "撤销")
    press(wang.get_by_role("dialog"), "撤销")
    expect(wang.locator("[data-step=a]")).to_contain_text("已撤销")
    assert "戊公司=VIP" in office.lines("undone")
    press(wang, "退出")
    expect(wang.get_by_text("对照办说「登录」")).to_be_visible()


def test_failed_runs_are_found_and_replayed_together(office, console):
    runs = [
        office.run(step("a", "t.refuse", reason="不行"), goal="月底的那一批", on_failure="stop")["id"] for _ in range(2)
    ]
    page = console("runs")
    page.get_by_role("searchbox").fill("月底的那一批")
    expect(page.locator(".pick .why")).to_have_text(["不行", "不行"])
    expect(page.locator(".pick")).to_have_count(2)
    page.get_by_label("全选").check()
    press(page, "重试选中的 2 件")
    press(page.get_by_role("dialog"), "重试")
    expect(page.get_by_text("已重试 2 件")).to_be_visible()
    assert [len(office.look(run)["steps"][0]["actions"]) for run in runs] == [2, 2]


def test_a_sentence_is_taught_in_one_click(office, console):
    chat = office.chat("@zhao")
    for text in ("老样子", "把销售数据按渠道汇总"):
        chat.ask("zhao", text)
    page = console("skills")
    page.get_by_role("link", name="没听懂的话").click()
    page.locator(".sentence", has_text="老样子").get_by_role("button", name="把销售数据按渠道汇总").click()
    expect(page.get_by_text("学会了")).to_be_visible()
    assert "700" in office.chat("@li").ask("li", "老样子")["text"]
    press(page, "删除")
    expect(page.get_by_text("还没有教过")).to_be_visible()


def test_every_page_fits_a_phone_and_keeps_text_as_text(office, console):
    office.chat("@wang").ask("wang", MARKUP)
    steps = step("a", "t.echo", value=MARKUP), step("b", "t.refuse", "a", reason=MARKUP + "x" * 300)
    run = office.run(*steps, sender="wang", goal=MARKUP, on_failure="stop")
    page = console("nodes", "zhang", PHONE)
    expect(page.get_by_text("local-1")).to_be_visible()
    shown = dict.fromkeys(("overview", "runs", f"runs/{run['id']}", "lessons", "audit"), MARKUP)
    for address, words in (shown | {"nodes": "local-1", "skills": "给客户打标签"}).items():
        page.evaluate("document.querySelector('.page').replaceChildren()")
        go(page, address)
        expect(page.locator("#view")).to_contain_text(words)
        assert page.locator("#bold, img[src=x]").count() == 0, address
        assert page.locator("#view").evaluate("view => view.scrollWidth <= view.clientWidth"), address
    go(page, f"runs/{run['id']}")
    page.locator("[data-step][data-tone=good]").tap()
    expect(page.get_by_role("region", name="这一步")).to_contain_text("t.echo")
    go(page, "audit")
    with page.expect_download() as saved:
        page.get_by_role("link", name="导出 CSV").tap()
    assert MARKUP in saved.value.path().read_text("utf-8-sig")


def test_the_chat_page_leads_to_the_console_and_the_token_signs_in(office, visit):
    page = visit(f"{office.url}/#token={office.token}")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="控制台").first.click()
    console = opened.value
    press(console, "退出")
    console.get_by_text("用管理员令牌登录").click()
    for token, words in (("wrong", "令牌不对"), (office.token, "哪里卡住了")):
        console.get_by_label("管理员令牌").fill(token)
        press(console, "登录")
        expect(console.get_by_text(words)).to_be_visible()


def test_a_long_search_says_how_far_it_has_come_and_gives_way_to_the_next(console):
    page, asked = console("audit"), []

    def stretch(route):
        asked.append(route)
        if len(asked) == 1:
            route.fulfill(json={"entries": [], "next": "1-1-0-1", "reached": 1_600_000_000})

    page.route("**/api/audit?q=nothing*", stretch)
    page.get_by_role("searchbox").fill("nothing")
    expect(page.get_by_text("正在往前找")).to_contain_text("已经查到 2020年9月13日")
    page.get_by_role("searchbox").fill("登录")
    expect(page.get_by_role("row", name="张总").first).to_contain_text("控制台")
    expect(page.get_by_text("正在往前找")).to_be_hidden()
