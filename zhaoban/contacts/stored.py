"""The company with everyone who was admitted in a chat, whether or not the coordinator is running."""

from pathlib import Path

import sqlalchemy as sa

from bot import tables
from bot.doorman.admissions import laid_over, stored_entries
from engine.database import DatabaseError, open_database
from skills.settings import scrubbed
from skills.workspace import Workspace
from zhaoban.environment import Environment
from zhaoban.errors import StartError


def with_admitted(folder: Path, written: Workspace) -> Workspace:
    url, file = Environment().database_url, folder / "state" / "zhaoban.db"
    if url is None and not file.exists():
        return written
    try:
        database = open_database(url or f"sqlite:///{file}")
        try:
            with database.connect() as connection:
                is_set_up = sa.inspect(connection).has_table(tables.admissions.name)
                return laid_over(written, stored_entries(connection)) if is_set_up else written
        finally:
            database.dispose()
    except DatabaseError as error:
        raise StartError(str(error)) from None
    except sa.exc.DBAPIError as error:
        raise StartError(f"打不开数据库：{scrubbed(str(error.orig))}") from None
