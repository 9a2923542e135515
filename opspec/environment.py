"""What this process is given: its cores, and its settings."""

import os


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def integer_setting(variable: str, default: int) -> int:
    """An environment variable's whole number. Anything else counts as unset."""
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else default
