"""A thread keeps its large workspace on the host, where no array library has a pool.

`malloc` maps a block of 32 MB or more anew each time, and the page faults can add a third to a chain's time.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_LEAST_KEPT, _MOST_KEPT = 2**25, 2**28  # bytes

_of_thread = threading.local()


def keeping_workspaces(empty: Callable[..., Any]) -> Callable[..., Any]:
    """For bytes. Only a workspace has one axis, and a call on the host is done with it when it returns."""

    def allocate(shape: tuple[int, ...], *others: object) -> Any:
        if len(shape) != 1 or not _LEAST_KEPT <= shape[0] <= _MOST_KEPT:
            return empty(shape, *others)
        if len(getattr(_of_thread, "kept", ())) < shape[0]:
            _of_thread.kept = np.empty(shape, np.uint8)
        return _of_thread.kept[: shape[0]]

    return allocate
