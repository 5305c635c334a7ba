"""Columns that count in 万元 or the like, and say so in their name."""

import re

SCALED_COLUMN = re.compile(r"[(（/_](?:单位[:：])?([十百千]?万|[千亿])\w{0,2}[)）]?$|([十百千]?万|[千亿])元$")
"""The end of a column's name, such as 货款（万元）."""

_SIZES = {"千": 10**3, "万": 10**4, "十万": 10**5, "百万": 10**6, "千万": 10**7, "亿": 10**8}


def unit_size(column: str) -> int:
    found = SCALED_COLUMN.search(column)
    return _SIZES[found[1] or found[2]] if found else 1
