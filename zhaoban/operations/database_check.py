"""A start on the wrong database would drop every schedule, and take old events for new ones."""

from pathlib import Path

from zhaoban.environment import Environment, database_file, external_mark
from zhaoban.errors import StartError
from zhaoban.operations.copying import connected, is_set_up
from zhaoban.settings import SECRETS


def check_database(folder: Path) -> None:
    """Raises `StartError` if the workspace's records are not where the environment leads."""
    url, mark, file = Environment().database_url, external_mark(folder), database_file(folder)
    if mark.exists() and not url:
        raise StartError(
            f"这个工作区的数据库在别处，但现在没有设置 ZHAOBAN_DATABASE_URL。请把它写进 {folder / SECRETS}。\n"
            f"要带着记录换成 SQLite，请先备份，再用 zhaoban restore --sqlite 恢复；不要那些记录的话，请删掉 {mark}。"
        )
    if url and file.exists() and not mark.exists():
        with connected(url) as named:
            is_empty = not is_set_up(named)
        if is_empty:
            raise StartError(
                f"ZHAOBAN_DATABASE_URL 指向一个空的数据库，而这个工作区的记录在 {file} 里。\n"
                "要把记录搬过去，请先 zhaoban backup，再 zhaoban restore；不要那些记录的话，请把这个文件移走。"
            )
