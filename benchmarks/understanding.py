"""How fast understanding starts and reads, in a company of 5,000 contacts with 200 skills.

Times are CPU time of this process, so other work on the machine does not count.

python -m benchmarks.understanding
"""

import itertools
import statistics
import time
from datetime import datetime

from nlu.reading import Memory, Speaker
from nlu.understander import MAX_LENGTH, Understander
from skills.registry import load_specs
from skills.spec import Param, SkillSpec
from skills.workspace import Workspace

NOW = datetime(2027, 1, 6, 10)
VERBS = ("查询", "创建", "同步", "核销", "冻结", "续签", "登记", "审核", "关闭", "分配")
THINGS = (
    "发票", "合同", "门禁", "车位", "工位", "会员卡", "优惠券", "域名", "证书", "工牌",
    "样品", "保单", "押金", "账号", "设备", "展位", "礼品", "印章", "航班", "课程",
)  # fmt: skip
CONVERSATIONS = (
    ["把上个月的回款数据整理成报表发给出纳", "再给王明华发一份吧", "换成本季度", "对"],
    ["嗯那个，上周华东的回款金额按行业汇总一下，取前三名，发到经营群"],
    ["每个工作日早上八点半把前一天的回款做成表发给李建国，抄送出纳"],
    ["把昨天的回宽导出来发给王名华", "不是，是发给出纳"],
    ["麻烦给星海科技续签一下合同，然后邮件发给出纳"],
    ["明天下午三点提醒我给供应商回电话"],
    ["今天中午吃什么，有人一起拼外卖吗"],
    ["上周的数据整理一下", "回款"],
)


def company(contacts: int) -> Workspace:
    names = itertools.product(
        "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗",
        "明建志晓文海国丽春玉秀俊思雨佳子",
        "华国强东军伟平红英兰芳敏杰涛磊婷",
    )
    people = ["出纳", *("".join(name) for name in itertools.islice(names, contacts - 1))]
    dimensions = {"地区": ["华东", "华南", "华北"], "行业": ["制造", "零售", "医疗"]}
    return Workspace.model_validate(
        {
            "contacts": {name: {"email": f"p{index}@example.com"} for index, name in enumerate(people)},
            "groups": {"经营群": {"chat": "web:ops"}},
            "datasets": {"回款": {"source": "a.csv", "measures": ["回款金额"], "dimensions": dimensions}},
        }
    )


def plugins() -> list[SkillSpec]:
    return [
        SkillSpec(
            name=f"plugin.s{index}",
            description=verb + thing,
            effect="once",
            risk="low",
            says=(f"给{{customer}}{verb}{thing}", f"{verb}{{customer}}的{thing}"),
            params=(Param(name="customer", kind="string", required=True),),
            returns=("Result",),
        )
        for index, (verb, thing) in enumerate(itertools.product(VERBS, THINGS))
    ]


def milliseconds(understander: Understander, turns: list[str]) -> list[float]:
    memory, taken = Memory(), []
    for turn in turns:
        start = time.process_time()
        memory = understander.read(turn, now=NOW, memory=memory, speaker=Speaker()).memory
        taken.append((time.process_time() - start) * 1000)
    return taken


def main() -> None:
    understander = Understander(company(5000), [*load_specs(), *plugins()])
    milliseconds(understander, CONVERSATIONS[0][:1])
    print(f"ready, with imports and the first sentence: {time.process_time():.2f} s")
    taken = [each for _ in range(100) for turns in CONVERSATIONS for each in milliseconds(understander, turns)]
    p95 = statistics.quantiles(taken, n=20)[-1]
    print(f"{len(taken)} sentences: median {statistics.median(taken):.2f} ms, p95 {p95:.2f} ms")
    for size in (MAX_LENGTH // 10, MAX_LENGTH):
        longest = max(milliseconds(understander, [(turns[0] * size)[:size]])[0] for turns in CONVERSATIONS)
        print(f"slowest message of {size} characters: {longest:.0f} ms")


if __name__ == "__main__":
    main()
