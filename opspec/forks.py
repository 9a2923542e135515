"""Making `fork` safe while another thread compiles, as happens when a DataLoader starts its workers.

A child gets no thread but the one that forked, so a lock that another held would never be released in it. The
compiler's libraries and Python's imports hold locks that we cannot reset, so a fork waits for such work to end.
"""

import logging  # noqa: F401 (it takes a lock before a fork, and importing it first has that come after our wait)
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident

_changed = Condition()
_depths: Counter[int] = Counter()  # by thread, of those that are inside
_forking: set[int] = set()


@contextmanager
def held_back() -> Iterator[None]:
    """No other thread forks during the block, which must not wait for one that is about to enter such a block."""
    thread = get_ident()
    with _changed:
        _changed.wait_for(lambda: thread in _depths or thread in _forking or not _forking)
        _depths[thread] += 1
    try:
        yield
    finally:
        with _changed:
            _depths[thread] -= 1
            if not _depths[thread]:
                del _depths[thread]
                _changed.notify_all()


def _wait() -> None:
    with _changed:
        _forking.add(get_ident())
        _changed.wait_for(lambda: _depths.keys() <= _forking)


def _go_on() -> None:
    with _changed:
        _forking.discard(get_ident())
        _changed.notify_all()


def _start_afresh() -> None:
    global _changed
    _changed = Condition()
    _forking.clear()
    for thread in _depths.keys() - {get_ident()}:
        del _depths[thread]


os.register_at_fork(before=_wait, after_in_parent=_go_on, after_in_child=_start_afresh)
