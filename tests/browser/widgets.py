"""Pages with the markup and the habits of Element UI and Ant Design, written by hand."""

MENU = """<li role=menuitem onclick="sub.hidden = false">订单管理</li>
<a id=sub hidden href=/orders target=main>订单列表</a><iframe name=main width=900 height=600></iframe>"""

_SELECT = """<div class=ant-select onmousedown="menu.hidden = false"><input id=via role=combobox></div>
<div id=menu hidden onclick="via.dataset.chosen = event.target.innerText; menu.hidden = true; chosen()">
<div style="width: 0; height: 0; overflow: hidden"><div role=option>{0}</div><div role=option>{1}</div></div>
<div class=ant-select-item-option>{0}</div><div class=ant-select-item-option>{1}</div></div>"""

ORDERS = f"""<style>.is-hidden > *, .el-table__fixed-right td:not(:last-child) > * {{ visibility: hidden }}</style>
<div>状态{_SELECT.format("有效", "作废")}</div><button onclick="setTimeout(load, 200, 1)">搜 索</button>
<div class=el-table><table><thead><tr><th class=is-hidden><div>单号</div><th>金额<th>操作</table>
<table><tbody id=rows></table><table class=el-table__footer><tr><td>合计<td>9<td></table>
<div class=el-table__fixed-right><table><thead><tr><th>单号<th>金额<th>操作</table><table><tbody id=copy></table></div>
</div><ul class=ant-pagination>共 2 条<li class=ant-pagination-jump-next><a>•••</a>
<li class=ant-pagination-next><button id=more onclick="load(2)">›</button></ul>
<div id=box hidden>关闭吗？<button>取 消</button><button onclick="fetch('/save?closed=1')">确 定</button></div>
<script>const chosen = () => {{}};
const load = async (page) => {{
  const answer = await fetch(`/rows?page=${{page}}&state=${{via.dataset.chosen ?? "全部"}}`);
  rows.innerHTML = answer.ok ? await answer.text() : "";
  copy.innerHTML = rows.innerHTML.replaceAll("is-hidden", "");
  more.disabled = page == 2 }};
load(1)</script>"""

FORM = f"""<div>渠道{_SELECT.format("门店", "网店")}</div>
<div>等级<div class=ant-radio-group><label><input type=radio>普通</label><label><input type=radio id=level>重点</label>
</div></div><label for=bill>开票</label><button id=bill role=switch onclick="this.ariaChecked = true"></button>
<label>金额<input id=sum></label><button onclick="save()">保存</button><script>
const chosen = () => sum.value = "";
const save = () => fetch("/save?" + new URLSearchParams(
  {{via: via.dataset.chosen, level: level.checked, bill: bill.ariaChecked, sum: sum.value}}))</script>"""


def rows(request):
    page, state = request.form["page"], request.form["state"]
    button = "<button onclick='box.hidden = false'>关闭</button>"
    return f"<tr><td class=is-hidden><div>{state}{page}</div><td>{page}<td class=is-hidden>{button}"
