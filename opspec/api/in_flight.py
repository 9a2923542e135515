"""Holding other libraries' memory while our queued work uses it, and no longer."""

import atexit
import gc
import os
import time
from collections import deque
from functools import cache
from threading import Event, Lock, Thread

from opspec.core import native

_SECONDS_BETWEEN_LOOKS = 0.001
_OLDEST_GENERATION = 2

_held: "dict[int, deque[tuple[native.Finish, object]]]" = {}  # by stream, on which work ends in order
_inherited: list[object] = []
_lock = Lock()
_has_work = Event()


def keep_until(finish: "native.Finish", stream: int, owners: object) -> None:
    _start_releasing()
    with _lock:
        _held.setdefault(stream, deque()).append((finish, owners))
        _has_work.set()


def drain() -> None:
    """Wait for all such work and let go, for an owner that must not outlive its library."""
    with _lock:
        entries = [entry for queue in _held.values() for entry in queue]
        _held.clear()
    for finish, _ in entries:
        native.wait_for_finish(finish)


def _release_finished() -> None:
    if not _lock.acquire(blocking=False):  # the collector may have interrupted its holder
        return
    finished = []  # they go after the lock, since an owner's finaliser may do anything
    try:
        for stream, queue in list(_held.items()):
            while queue and native.has_finished(queue[0][0]):
                finished.append(queue.popleft())
            if not queue:
                del _held[stream]
        if not _held:
            _has_work.clear()
    finally:
        _lock.release()


@cache
def _start_releasing() -> None:
    def watch() -> None:
        while _has_work.wait():
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            _release_finished()

    def before_collecting(phase: str, details: dict[str, int]) -> None:
        if phase == "start" and details["generation"] == _OLDEST_GENERATION:  # a program that is short of memory
            _release_finished()

    Thread(target=watch, name="opspec-in-flight", daemon=True).start()
    gc.callbacks.append(before_collecting)
    atexit.register(drain)
    os.register_at_fork(after_in_child=_disown)


def _disown() -> None:
    """A forked child cannot use CUDA, not even to free things."""
    global _lock
    _lock = Lock()
    _inherited.append(list(_held.values()))
    _held.clear()
