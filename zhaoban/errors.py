class StartError(Exception):
    """Why a command cannot go on, and what to do about it."""
