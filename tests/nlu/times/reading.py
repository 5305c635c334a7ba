"""Reads text on one fixed Wednesday morning."""

from datetime import datetime

from nlu.times import Calendar, find_times

NOW = datetime(2026, 10, 14, 10, 20)
CALENDAR = Calendar()


def spans(text, prefer="past"):
    return find_times(text, NOW, CALENDAR, prefer=prefer)


def words(text, prefer="past"):
    return [text[span.start : span.end] for span in spans(text, prefer)]


def value(text, prefer="past"):
    """The value of text that is one expression from end to end."""
    assert words(text, prefer) == [text]
    return spans(text, prefer)[0].value


def table(rows):
    return [tuple(row.strip().split(" = ")) for row in rows.strip().splitlines()]
