import pytest
import sqlalchemy as sa

from bot.api.scanning import containing, newest_first
from engine.database import open_database
from engine.tables import journal


@pytest.fixture(params=["sqlite", "postgresql"])
def sql(request, tmp_path):
    is_server = request.param == "postgresql"
    database = open_database(
        request.getfixturevalue("postgres").new_database() if is_server else f"sqlite:///{tmp_path}/db"
    )
    with database.connect() as connection:
        journal.create(connection)
        yield connection
    database.dispose()


def test_a_search_finds_each_match_once_from_wherever_it_is_taken_up(sql, monkeypatch):
    monkeypatch.setattr("bot.api.scanning._FIRST_STRETCH", 100)
    wanted = {1, 250, 251, 1999, 2000, *range(700, 1200)}
    rows = [
        {"id": n, "at": n, "event": "", "subject": "", "detail": "A%b" if n in wanted else "a-b"}
        for n in range(1, 2001)
        if not 1300 < n < 1900
    ]
    sql.execute(sa.insert(journal), rows)

    def scan(before):
        return list(newest_first(sql, sa.select(journal), containing(sql, journal.c.detail, "a%B"), before))

    marks = [row.id for row, is_match in scan(None) if not is_match]
    assert len(marks) > 2
    for before in (2001, *marks):
        found = [row.id for row, is_match in scan(before) if is_match]
        assert found == sorted((n for n in wanted if n < before), reverse=True)
