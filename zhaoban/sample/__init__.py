"""The sample company, a tea merchant. Each day's rows are seeded by its date, so they never change."""

import csv
import math
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from importlib.resources import files
from itertools import groupby, product
from pathlib import Path
from random import Random
from string import Template

Row = tuple[object, ...]

_MONTHS_BACK = 14
_CHANNELS = {"天猫": 1.0, "京东": 0.62, "抖音": 0.8, "门店": 0.45}
_REGIONS = {"华东": 1.0, "华南": 0.7, "华北": 0.5}
_PRICES_IN_FEN = {"绿茶": 12800, "红茶": 9600, "茶具": 23900}
_WAREHOUSES = {"杭州仓": 5200, "佛山仓": 3100, "天津仓": 2300}
_STREETS = ("浙江省杭州市西湖区示例路", "广东省佛山市南海区示例大道", "天津市河西区示例街", "江苏省苏州市姑苏区示例巷")
_STAFF = (
    ("王芳", "运营部", 13500),
    ("赵晓东", "运营部", 11800),
    ("孙悦", "运营部", 9200),
    ("周海", "仓储部", 8600),
    ("吴小军", "仓储部", 6900),
    ("郑兰", "门店部", 8800),
    ("何佳", "门店部", 6400),
    ("陈静", "行政部", 10500),
)


def write_sample(folder: Path, today: date, smtp_port: int) -> None:
    """Writes zhaoban.toml, and data up to and including `today`."""
    orders = folder / "data" / "团购订单"
    orders.mkdir(parents=True, exist_ok=True)
    settings = Template(files(__name__).joinpath("company.toml").read_text("utf-8"))
    (folder / "zhaoban.toml").write_text(settings.substitute(smtp_port=smtp_port), "utf-8")

    year, month = divmod(today.year * 12 + today.month - 1 - _MONTHS_BACK, 12)
    first = date(year, month + 1, 1)
    days = [first + timedelta(days=offset) for offset in range((today - first).days + 1)]
    _write(folder / "data" / "销售日报.csv", "日期 渠道 地区 品类 销量 销售额", map(_sales, days))
    _write(folder / "data" / "库存盘点.csv", "盘点日期 仓库 品类 库存量", map(_stock, days))
    paid = (_salaries(day) for day in days if day.day == 1)
    _write(folder / "data" / "工资表.csv", "月份 姓名 部门 应发工资 实发工资", paid)
    for name, its_days in groupby(days, lambda day: f"订单{day:%Y-%m}.csv"):
        _write(orders / name, "订单号 下单时间 客户类型 状态 件数 实付金额 手机号 收货地址", map(_orders, its_days))


def _write(path: Path, header: str, days: Iterable[Iterable[Row]]) -> None:
    # With a BOM, so that Excel opens it as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split())
        for rows in days:
            writer.writerows(rows)


def _yuan(fen: int) -> str:
    return f"{fen // 100}.{fen % 100:02}"


def _season(day: date) -> float:
    """Highest with the spring tea, and a little higher each year."""
    return (1 + 0.22 * math.cos((day.timetuple().tm_yday - 105) / 58.1)) * (1 + 0.09 * max(day.year - 2025, 0))


def _sales(day: date) -> Iterator[Row]:
    random, written = Random(f"sales {day}"), str(day)
    demand = 26 * _season(day) * (1.2 if day.weekday() >= 5 else 1)
    festival = (day.month, day.day) in ((6, 18), (11, 11), (12, 12))
    for channel, reach in _CHANNELS.items():
        busy = demand * reach * random.uniform(0.85, 1.15) * (3 if festival and channel != "门店" else 1)
        for (region, size), (category, price) in product(_REGIONS.items(), _PRICES_IN_FEN.items()):
            sold = 1 + int(busy * size * (0.35 if category == "茶具" else 1) * random.uniform(0.6, 1.4))
            yield written, channel, region, category, sold, _yuan(int(sold * price * random.uniform(0.82, 1)))


def _stock(day: date) -> Iterator[Row]:
    random = Random(f"stock {day}")
    for turn, ((warehouse, full), category) in enumerate(product(_WAREHOUSES.items(), _PRICES_IN_FEN)):
        days_since_delivery = (day.toordinal() + 5 * turn) % 21
        yield day, warehouse, category, int(full * (1 - days_since_delivery / 30)) - random.randrange(60)


def _orders(day: date) -> Iterator[Row]:
    random = Random(f"orders {day}")
    for number, second in enumerate(sorted(random.sample(range(8 * 3600, 22 * 3600), random.randint(4, 9))), 1):
        pieces = random.randint(5, 60)
        yield (
            f"{day:%Y%m%d}{number:04}{random.randrange(10**6):06}",
            f"{day} {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}",
            random.choice(("企业", "企业", "茶馆", "个人")),
            random.choices(("待发货", "已发货", "已完成", "已退款"), (1, 3, 15, 1))[0],
            pieces,
            _yuan(pieces * random.randrange(7800, 16800, 10)),
            f"1380013{random.randrange(10**4):04}",
            f"{random.choice(_STREETS)}{random.randint(1, 300)}号",
        )


def _salaries(day: date) -> Iterator[Row]:
    random = Random(f"salaries {day}")
    for name, department, base in _STAFF:
        gross = (base + random.randrange(0, 1500, 50)) * 100
        yield f"{day.year}年{day.month}月", name, department, _yuan(gross), _yuan(gross * 813 // 1000)
