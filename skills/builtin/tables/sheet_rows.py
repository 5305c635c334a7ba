"""Fills a workbook's long sheets.

XlsxWriter takes a Python call for each cell, which is most of a large report's time. So it writes each such sheet
with its header and one sample row, and the real rows are put in that row's place as XML that polars builds.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

_STRINGS = "xl/sharedStrings.xml"
_SAMPLE_ROW = re.compile(r'<row r="2".*?</row>')
_SAMPLE_CELL = re.compile(r'<c r="([A-Z]+)2"( s="\d+")')
_BATCH_CELLS = 400_000
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


def fill(skeleton: io.BytesIO, sheets: dict[int, pl.DataFrame], path: Path) -> None:
    """`sheets` holds the rows for each sheet by its number from 1. Text stays text; anything else is a number."""
    with (
        zipfile.ZipFile(skeleton) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as target,
    ):
        written = source.read(_STRINGS).decode()
        strings = pl.Series(dtype=pl.String)
        members = {f"xl/worksheets/sheet{number}.xml": rows for number, rows in sheets.items()}
        for member in source.namelist():
            if member in members:
                rows = members[member]
                shared = [kind == pl.String for kind in rows.dtypes]
                for column in rows.select(pl.col(pl.String)):
                    places, distinct = _numbered(column, written.count("<si>") + strings.len())
                    rows, strings = rows.with_columns(places), pl.concat([strings, distinct])
                with target.open(member, "w") as stream:
                    _write_sheet(stream, source.read(member).decode(), rows, shared)
            elif member != _STRINGS:
                target.writestr(member, source.read(member))
        with target.open(_STRINGS, "w") as stream:
            _write_strings(stream, written, strings)


def _numbered(column: pl.Series, first: int) -> tuple[pl.Series, pl.Series]:
    """Each cell's place in the workbook's list of strings, and the strings to add to that list from `first` on."""
    cells = column.to_frame("text")
    distinct = cells.drop_nulls().unique(maintain_order=True).with_row_index("place", first)
    places = cells.join(distinct, on="text", how="left", maintain_order="left")["place"]
    return places.alias(column.name), distinct["text"]


def _write_strings(stream: IO[bytes], xml: str, strings: pl.Series) -> None:
    # The two counts are optional, and would now be wrong.
    stream.write(re.sub(r' count="\d+" uniqueCount="\d+"', "", xml, count=1).rpartition("</sst>")[0].encode())
    escaped = pl.col("text").str.replace_all(r"_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
    item = pl.concat_str(pl.lit('<si><t xml:space="preserve">'), escaped, pl.lit("</t></si>"))
    stream.writelines(_rendered(strings.to_frame("text"), item))
    stream.write(b"</sst>")


def _write_sheet(stream: IO[bytes], xml: str, rows: pl.DataFrame, shared: list[bool]) -> None:
    sample = _SAMPLE_ROW.search(xml)
    assert sample is not None
    styles = _SAMPLE_CELL.findall(sample[0])
    rows = pl.DataFrame({letters: column for (letters, _), column in zip(styles, rows, strict=True)})
    rows = rows.with_row_index("row", offset=2).with_columns(pl.col("row").cast(pl.String))
    cells = [
        pl.concat_str(
            pl.lit(f'<c r="{letters}'),
            "row",
            pl.lit(f'"{style} t="s"><v>' if is_text else f'"{style}><v>'),
            pl.col(letters),
            pl.lit("</v></c>"),
        )
        for (letters, style), is_text in zip(styles, shared, strict=True)
    ]
    row = pl.concat_str(pl.lit('<row r="'), "row", pl.lit('">'), *cells, pl.lit("</row>"), ignore_nulls=True)
    extent = f'<dimension ref="A1:{styles[-1][0]}{rows.height + 1}"'
    stream.write(re.sub(r'<dimension ref="[^"]*"', extent, xml[: sample.start()], count=1).encode())
    stream.writelines(_rendered(rows, row))
    stream.write(xml[sample.end() :].encode())


def _rendered(frame: pl.DataFrame, xml: pl.Expr) -> Iterator[bytes]:
    for batch in frame.iter_slices(_BATCH_CELLS // frame.width):
        yield batch.select(xml.str.join("").cast(pl.Binary)).item()
