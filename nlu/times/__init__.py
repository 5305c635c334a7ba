"""The Chinese time grammar: days, moments, periods and recurrences. docs/times.md lists what it reads."""

from nlu.times.finder import TimeSpan, find_times, time_value
from skills.calendar import Calendar

__all__ = ["Calendar", "TimeSpan", "find_times", "time_value"]
