"""The skills on a real Chromium, called in this process."""

import zipfile
from decimal import Decimal
from functools import partial

import psutil
import pytest
import xlsxwriter
from PIL import Image

from skills.builtin import data
from skills.builtin.browser import chromium, results, skills, tab
from skills.builtin.tables import limits
from skills.checkpoint import Checkpoint
from skills.errors import Failure, Invalidated, NotDone
from tests.browser import widgets
from tests.browser.crm import FORM, PASSWORD, Crm
from tests.harness import until
from tests.skills.desk import Desk, days

ATTACHMENT = {"Content-Disposition": "attachment; filename=a.csv"}
RED, BLUE = (255, 0, 0), (0, 0, 255)


class Office(Desk):
    def __init__(self, folder, crm):
        super().__init__(folder)
        self.page = {"url": "/list"}
        self.site = {"url": crm.url, "username": "robot", "password": "${CRM_PASSWORD}", "pages": {"客户": self.page}}
        self.checkpoint = Checkpoint()

    def context(self):
        sections = {"browser": {"max_mb": 1, "sites": {"客户系统": self.site}}}
        return super().context(sections=sections, checkpoint=self.checkpoint)

    def fails(self, skill, kind=NotDone, **params):
        with pytest.raises(Failure) as caught:
            self.run(skill, site="客户系统", **params)
        assert type(caught.value) is kind, caught.value.diagnosis
        return caught.value.diagnosis

    def colours(self, screenshot):
        """Blurred words keep none of their own."""
        with Image.open(self.shelf.fetch(screenshot)) as picture:
            return {colour for _, colour in picture.getcolors(2**21)}

    def hurried(self):
        """For a test that waits in vain. The login comes first, at the usual pace."""
        skills.login(self.context(), "客户系统")
        self.site["timeout"] = 0.5


@pytest.fixture(scope="module")
def server(require):
    require(chromium.find_program(), "Chromium")
    crm = Crm()
    yield crm
    chromium.chromium().close()
    crm.stop()


@pytest.fixture
def crm(server):
    server.reset()
    return server


@pytest.fixture
def office(tmp_path, crm, monkeypatch):
    monkeypatch.setenv("CRM_PASSWORD", PASSWORD)
    # These pages draw and ask at once, where real ones wait on timers.
    for name, seconds in {"LATE_SECONDS": 0.15, "QUIET_SECONDS": 0.04, "POLL_SECONDS": 0.02}.items():
        monkeypatch.setattr(tab, name, seconds)
    return Office(tmp_path, crm)


def test_a_paged_table_with_merged_cells_in_a_frame_becomes_a_table(office, crm):
    def rows(request):
        page = int(request.form.get("page", 1))
        more = f"<a href='?page={page + 1}'>下一页 ›</a>" if page < 3 else "<button disabled>下一页</button>"
        return f"""<table><thead><tr><th colspan=4>销售<tr><th rowspan=2>日期<th rowspan=2>渠道<th colspan=2>金额
            <tr><th>线上<th>线下</thead><tr><td>2026-03-0{page}<td rowspan=2>店{page}<td>¥1,000.50<td>{page}
            <tr><td>2026-03-0{page}<td>2<td>10<tr><td colspan=2>小计<td>1002.5<td>{page + 10}</table>共 6 条{more}"""

    crm.pages |= {"/list": "<table><tr><th>公告<th>作者<tr><td>放假<td>王</table><iframe src=/rows>", "/rows": rows}
    assert office.fails(skills.extract, Invalidated).code == "ambiguous_element"
    table = office.run(skills.extract, "客户", table="销售", period=days("2026-03-02", "2026-03-03"))
    summary = office.run(data.summarize, table, by=["渠道"])
    assert office.frame(summary).select("渠道", "金额线上", "金额线下").sort("渠道").rows() == [
        ("店2", Decimal("1002.5"), 12),
        ("店3", Decimal("1002.5"), 13),
    ]


def test_a_list_that_a_script_draws_is_read_after_the_search_and_never_in_part(office, crm):
    crm.pages["/list"] = """<div><span>状态</span><select id=state><option>全部<option>有效</select></div>
        <span style="cursor: pointer" onclick="load(1)">查询</span>
        <div><table><thead><tr><th>客户<th>金额</table></div><div><table><tbody id=rows><tr><td>旧<td>9</table></div>
        共 2 条 <button onclick="load(2)" id=more>更多</button><script>
        const load = async (page) => {
          rows.innerHTML = await (await fetch(`/rows?page=${page}&state=${state.value}`)).text();
          more.disabled = page == 2 }</script>"""
    crm.pages["/rows"] = lambda request: f"<tr><td>{request.form['state']}<td>{request.form['page']}"
    office.page |= {"search": "查询", "filters": {"状态": "有效"}}
    short = office.fails(skills.extract, Invalidated)
    assert "共 2 条，但只读到 1 条" in short.message
    assert "按钮「更多」 css=#more" in short.controls
    office.page["next"] = "更多"
    assert office.frame(office.run(skills.extract, "客户系统")).rows() == [("有效", 1), ("有效", 2)]


def test_a_pager_without_words_is_followed_or_the_list_is_refused(office, crm):
    table = "<table><tr><th>客户<th>金额<tr><td>甲<td>{}</table>"
    crm.pages |= {"/list": table.format(1) + "<a href=/2>2</a>", "/2": table.format(2)}
    assert "还有第 2 页" in office.fails(skills.extract, Invalidated).message
    crm.pages["/list"] += "<ul class=pagination><li class=next><a href=/2>»</a></ul>起<input>止<input>"
    office.page |= {"start": "起", "end": "止"}
    read = office.run(skills.extract, "客户系统", period=days("2026-03-02"))
    assert (office.total(read), read.period) == (3, days("2026-03-02"))


def test_a_list_behind_a_menu_is_read_once_though_its_columns_are_frozen_and_its_search_hesitates(office, crm):
    crm.pages |= {"/list": widgets.MENU, "/orders": widgets.ORDERS, "/rows": widgets.rows}
    office.page |= {"menu": ["订单管理", "订单列表"], "filters": {"状态": "有效"}}
    assert office.frame(office.run(skills.extract, "客户系统")).rows() == [("有效1", 1), ("有效2", 2)]


def test_a_dialog_is_confirmed_or_the_click_is_not_called_done(office, crm):
    crm.pages |= {"/list": widgets.ORDERS, "/rows": widgets.rows}
    assert "还在等确认" in office.fails(skills.click, button="关闭", row="全部1").message
    assert crm.saved == []
    office.run(skills.click, "客户系统", "关闭", row="全部1", confirm="确定")
    office.page |= {"submit": "关闭", "confirm": "确定"}
    office.run(skills.click, "客户系统", "关闭", row="全部1")
    assert crm.saved == [{"closed": "1"}] * 2


@pytest.mark.parametrize(
    ("second", "total", "code"), [("B3 B4", 4, None), ("B2 B3", 4, "list_changed"), ("B4", 3, "list_changed")]
)
def test_a_list_that_shifts_between_pages_gives_no_figure(office, crm, second, total, code):
    def page(numbers, total, more=""):
        rows = "".join(f"<tr><td>{number}<td>1" for number in numbers.split())
        return f"<table><tr><td>单号<td>金额{rows}<tr><td colspan=2>共{total}条 {more}</table>"

    crm.pages |= {"/list": page("B1 B2", 4, "<a href=/2>[下一页]</a>"), "/2": page(second, total)}
    if code:
        told = office.fails(skills.extract)
        assert (told.code, told.passing) == (code, True)
    else:
        assert office.total(office.run(skills.extract, "客户系统")) == 4


def test_a_session_that_lapses_in_a_list_is_renewed_by_the_next_try(office, crm):
    crm.pages |= {"/list": widgets.ORDERS, "/rows": lambda request: request.show("", 401)}
    assert office.fails(skills.extract).passing
    crm.pages["/rows"], crm.asked = widgets.rows, []
    assert office.run(skills.extract, "客户系统").rows == 2
    assert "/login" in crm.asked


def test_a_renamed_button_shows_in_a_picture_without_data_and_works_after_the_session_has_lapsed(office, crm):
    crm.pages["/list"] = """<style>* { font: bold 30px sans-serif; color: red !important }</style>
        <p>Total 9,000 <a href=/me>13812345678</a> <input value=typed><table><tr><td><a href=/1>Wang</a></table>
        <iframe src=/tools></iframe>"""
    crm.pages["/tools"] = """<button title=下载报表 onclick="window.open('/file')"
        style="font: bold 30px sans-serif; color: blue">Download</button>"""
    crm.pages["/file"] = lambda request: request.answer(200, ATTACHMENT, "客户,金额\n甲,5\n".encode("gbk"))
    told = office.fails(skills.export, Invalidated)
    assert (told.code, told.invalidated, told.controls[1]) == ("missing_element", True, "按钮「Download」")
    assert office.colours(told.screenshot) & {RED, BLUE} == {BLUE}
    crm.session += 1
    assert office.total(office.run(skills.export, "客户系统", button="下载报表")) == 5


def test_a_sheet_with_personal_details_is_handed_over_only_where_the_settings_say_so(office, monkeypatch):
    (path := office.context().scratch / "file").write_text("客户,手机号\n甲,13812345678\n", "gbk")
    monkeypatch.setattr(results, "_download", lambda *_: (path, "客户.csv"))
    assert "手机号" in office.fails(skills.download).message
    monkeypatch.setattr(limits, "CELLS", 1)
    assert "查不了" in office.fails(skills.download).message
    office.page["unmasked"] = True
    assert office.shelf.fetch(office.run(skills.download, "客户系统").files[0]).read_bytes() == path.read_bytes()


def workbook(path, *, is_hidden):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("汇总").write_column(0, 0, ["金额", 1])
        other = book.add_worksheet("联系人")
        other.write(0, 0, "甲 13812345678")
        other.hidden = is_hidden


def annotated(path, note=lambda _: None, title="汇总"):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet(title)
        sheet.write_column(0, 0, ["订单号", "13912345678", "A2"])
        sheet.write_column(0, 1, ["金额", 1, 2])
        sheet.set_header("&C第 &P 页")
        note(sheet)


def web_page(path, around="<h1>对账单</h1>", encoding="utf-8"):
    rows = '<tr><th>订单号<th>金额<tr><td x:num="13912345678"> 13912345678 <td>1<tr><td>A2<td>2'
    path.write_text(f"<html>{around}<table>{rows}</table>", encoding)


def archive(path):
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("客户.csv", "客户,手机号\n甲,13812345678\n")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.pdf", lambda path: path.write_bytes(b"%PDF-1.4 13812345678")),
        ("a.zip", archive),
        ("a.xlsx", archive),
        ("a.xlsx", partial(workbook, is_hidden=True)),
        ("a.xlsx", partial(workbook, is_hidden=False)),
        ("a.xlsx", partial(annotated, title="甲13812345678")),
        ("a.xlsx", partial(annotated, note=lambda sheet: sheet.set_footer("&L13812345678"))),
        ("a.xlsx", partial(annotated, note=lambda sheet: sheet.write_comment("B2", "找甲 13812345678"))),
        ("a.xlsx", partial(annotated, note=lambda sheet: sheet.insert_textbox("D2", "找甲 13812345678"))),
        ("a.xlsx", partial(annotated, note=lambda sheet: sheet.write_url("A3", "http://crm/13812345678", string="A2"))),
        ("a.csv", lambda path: path.write_text("客户,金额\n甲,1\n乙,2\n\n姓名,住址\n甲,杭州西溪湿地旁\n", "utf-8")),
        ("a.csv", lambda path: path.write_text("户主：甲 13812345678\n\n客户,金额\n甲,1\n乙,2\n", "utf-8")),
        ("a.xls", partial(web_page, around="<p>户主&nbsp;13812345678</p>")),
        ("a.xls", partial(web_page, around="<!-- 13812345678 -->")),
        ("a.xls", partial(web_page, around='<a href="tel:13812345678">联系</a>')),
        ("a.xls", partial(web_page, around="<p>&#49;3812345678</p>", encoding="gbk")),
    ],
)
def test_a_download_is_held_back_unless_all_of_it_was_checked(office, monkeypatch, name, write):
    write(path := office.context().scratch / "file")
    monkeypatch.setattr(results, "_download", lambda *_: (path, name))
    told = office.fails(skills.download)
    assert (told.code, "13812345678" in told.model_dump_json()) == ("forbidden", False)
    office.page["unmasked"] = True
    assert office.run(skills.download, "客户系统").files[0].name == name


@pytest.mark.parametrize(
    "write",
    [web_page, annotated, lambda path: path.write_text("对账单\n\n订单号,金额\n13812345678,1\nA2,2\n", "utf-8")],
)
def test_a_sheet_without_personal_details_is_handed_over(office, monkeypatch, write):
    write(path := office.context().scratch / "file")
    monkeypatch.setattr(results, "_download", lambda *_: (path, "a.csv"))
    assert office.run(skills.download, "客户系统").files[0].name == "a.csv"


@pytest.mark.parametrize(
    "params", [{"button": "删除"}, {"button": "css=#export"}, {"page": "/delete"}, {"filters": {"状态": "作废"}}]
)
def test_reading_touches_nothing_that_may_change_data(office, crm, params):
    crm.pages["/list"] = """<a href=/delete id=export title=导出>删除</a>
        <label>状态<select onchange="fetch('/delete')"><option>有效<option>作废</select></label>"""
    assert office.fails(skills.download, **params).code in ("not_reading", "unknown_name")
    assert "/delete" not in crm.asked


def test_a_wrong_password_is_tried_once_and_shown_nowhere(office, crm, monkeypatch):
    monkeypatch.setenv("CRM_PASSWORD", "mistyped")
    told = office.fails(skills.login)
    assert (told.code, told.passing, crm.asked.count("/login")) == ("login_failed", False, 1)
    assert "密码 *** 不对" in told.message
    assert "mistyped" not in told.model_dump_json()
    assert RED not in office.colours(told.screenshot)


def test_a_server_that_the_workspace_does_not_name_is_never_reached(office, crm):
    other = Crm()
    try:
        crm.pages["/away"] = lambda request: request.answer(302, {"Location": other.url})
        crm.pages["/list"] = f"""<table><tr><th>客户<th>金额<tr><td>甲<td>1</table><img src=/away>
            <iframe hidden src={other.url}></iframe>
            <script>fetch("{other.url}"); new WebSocket("ws{other.url[4:]}")</script>"""
        assert office.run(skills.extract, "客户系统").rows == 1
        office.page["url"] = "/away"
        assert office.fails(skills.extract).code == "forbidden_address"
        assert other.asked == []
        office.site["hosts"], office.page["url"] = [other.url], "/list"
        office.run(skills.extract, "客户系统")
        assert other.asked
    finally:
        other.stop()


def endless(headers):
    def answer(request):
        request.answer(200, headers)
        while not request.server.closing.is_set():
            request.wfile.write(b"<!-- " + b"x" * 65536 + b" -->")

    return answer


def silent(request):
    request.server.closing.wait()


@pytest.mark.parametrize(
    ("path", "page", "code"),
    [
        ("/list", silent, "page_timeout"),
        ("/list", endless({"Content-Type": "text/html"}), "too_large"),
        ("/list", lambda request: request.answer(302, {"Location": "/list"}), "redirect_loop"),
        ("/file", endless(ATTACHMENT), "too_large"),
        ("/file", lambda request: request.show("坏了", 500), "http_status"),
    ],
)
def test_a_site_that_misbehaves_fails_the_step_with_the_cause(office, crm, path, page, code):
    if page is silent:
        office.hurried()
    crm.pages |= {"/list": "<a href=/file>导出</a>", path: page}
    assert office.fails(skills.download).code == code


def test_a_click_is_made_only_in_the_row_that_is_named(office, crm):
    row = (
        "<tr><td>{0}<td><form method=post action=/save><button name=id value={0} onclick='return confirm()'>删除</form>"
    )
    crm.pages["/list"] = f"<table>{row.format('A1')}</button></form>{row.format('A12')}</table>"
    assert office.fails(skills.click, Invalidated, button="删除").code == "ambiguous_element"
    office.run(skills.click, "客户系统", "删除", row="A1", success="保存成功")
    assert crm.saved == [{"id": "A1"}]


def test_each_kind_of_field_takes_its_column(office, crm):
    crm.pages["/list"] = """<form method=post action=/save><label for=a>编号</label><input id=a name=code>
        <p>日期 <input type=date name=day>
        <p><label>渠道 <select name=via><option>门店<option value=2>网店</select></label>
        <p>等级：<label><input type=radio name=level value=1>普通</label>
        <label><input type=radio name=level value=2>重点</label>
        <p><label><input type=checkbox name=bill>开票</label><textarea name=sum placeholder=请输入金额></textarea>
        <input type=submit value=提交></form>"""
    table = office.fetch("编号,日期,渠道,等级,开票,金额\n007,2026/3/5,网店,重点,是,1200.50\n")
    office.run(skills.fill, table, "客户系统", success="保存成功")
    assert crm.saved == [{"code": "007", "day": "2026-03-05", "via": "2", "level": "2", "bill": "on", "sum": "1200.5"}]


def test_drawn_fields_take_their_values_and_one_that_is_taken_back_stops_the_form(office, crm):
    crm.pages["/list"] = widgets.FORM
    fields = {"渠道": "网店", "等级": "重点", "开票": "是", "金额": "5"}
    office.run(skills.click, "客户系统", "保存", fields=fields)
    assert "又把它改掉了" in office.fails(skills.click, button="保存", fields={"金额": "5", "渠道": "门店"}).message
    assert crm.saved == [{"via": "网店", "level": "true", "bill": "true", "sum": "5"}]


def test_no_row_is_entered_twice_however_the_tries_end(office, crm):
    def save(request):
        if request.form["name"] == "乙" and "乙" not in refused:
            refused.append("乙")
            return f"客户被锁定{FORM}"
        crm.save(request)
        return request.show("锁定超时", 504) if request.form["name"] == "丙" else "保存成功"

    refused, crm.pages["/save"] = [], save
    office.page |= {"url": "/new", "success": "保存成功", "rejected": "锁定"}
    table = office.fetch("客户,金额\n甲,1\n乙,2\n丙,3\n名字长得放不下的客户,4\n戊,5\n", date=None, dimensions=[])
    assert "第 1 行已录入；第 2 至 5 行没有录入" in office.fails(skills.fill, Failure, table=table).message
    assert "第 1 至 2 行已录入；第 3 行不确定" in office.fails(skills.fill, Failure, table=table).message
    assert "截短" in office.fails(skills.fill, Failure, table=table).message
    receipt = office.run(skills.fill, table, "客户系统", start=5)
    assert (receipt.entered, receipt.unsure) == ([1, 2, 5], [3])
    assert [each["name"] for each in crm.saved] == ["甲", "乙", "丙", "戊"]
    changed = office.fetch("客户,金额\n己,1\n", date=None, dimensions=[])
    assert office.fails(skills.fill, Failure, table=changed).code == "table_changed"


def test_a_connection_that_breaks_after_the_form_was_taken_does_not_send_it_again(office, crm):
    def save(request):
        crm.save(request)
        request.close_connection = True

    crm.pages["/save"], office.page["url"] = save, "/new"
    told = office.fails(skills.click, Failure, button="保存", fields={"金额": "1"})
    assert (told.code, crm.saved) == ("unconfirmed", [{"amount": "1"}])


def test_a_form_behind_a_hash_starts_each_row_blank(office, crm):
    crm.pages[
        "/app"
    ] = """<form onsubmit="fetch('/save', {method: 'POST', body: new URLSearchParams(new FormData(this))})
        .then(() => alert('保存成功')); return false">客户<input name=name>金额<input name=amount><button>保存</form>"""
    office.page |= {"url": "/app#/new", "success": "保存成功"}
    office.run(skills.fill, office.fetch("客户,金额\n甲,1\n乙,\n", date=None, dimensions=[]), "客户系统")
    assert crm.saved == [{"name": "甲", "amount": "1"}, {"name": "乙"}]


def test_masked_details_are_never_entered(office):
    table = office.fetch("手机号,金额\n13812345678,1\n", date=None, dimensions=[])
    assert office.fails(skills.fill, table=table, success="好").code == "masked"


def test_a_script_that_never_ends_spares_the_next_step_and_an_idle_browser_is_let_go(office, crm, monkeypatch):
    def drivers():
        return [each for each in psutil.Process().children() if each.name().startswith("node")]

    crm.pages["/list"] = "<button onclick='for (;;);'>导出</button>"
    office.hurried()
    assert drivers()
    assert office.fails(skills.download).code == "page_timeout"
    del office.site["timeout"]
    monkeypatch.setattr(chromium, "IDLE_SECONDS", 0)
    assert skills.login(office.context(), "客户系统") == "已登录客户系统。"
    until(lambda: not drivers())
