"""Why a run started when nobody asked for it just now. `Origin.cause` is one of these and a name or a number."""

SCHEDULE = "schedule:"
RULE = "rule:"
JUDGE = "judge:"
"""A rule's condition asks `text.judge`."""
TRIAL = "trial:"
"""A dry run reads."""
PROBE = "probe:"
"""A schedule looks whether its data has come."""
ERRAND = "errand:"
"""The bot hears speech, reads an upload or mails a message."""

SILENT = (JUDGE, TRIAL, PROBE, ERRAND)
"""In no list, rate or log."""
LINKED = (JUDGE, TRIAL)
"""Silent, but a verdict or a dry run links to it. The others may hold what someone said or sent in a chat."""
TRYING = (TRIAL, PROBE)
"""Nothing that it makes is shelved or learned from."""
