"""A call's launches, ready to run on the host's cores. ctypes releases the GIL for the length of each kernel."""

import ctypes
from functools import cache
from importlib.resources import files

from opspec.api.frameworks import Framework
from opspec.api.launches import Launch, Launches
from opspec.environment import integer_setting, usable_cores
from opspec.toolchain import counters, cxx

_PIXELS_PER_THREAD = 131_072


def thread_count() -> int:
    chosen = integer_setting("OPSPEC_THREADS", -1)
    return usable_cores() if chosen < 0 else max(chosen, 1)


class _Item:
    def __init__(self, launch: Launch) -> None:
        self.launch, self.function = launch, cxx.load(launch.kernel)
        self.pointers = ctypes.c_void_p * len(launch.slots)
        self.records = launch.records.ctypes.data, int(len(launch.records) > 1)
        self.total_blocks = launch.samples * launch.blocks
        self.worthwhile_threads = min(launch.positions // _PIXELS_PER_THREAD, self.total_blocks)

    def run(self, addresses: list[int], threads: int) -> None:
        launch = self.launch
        buffers = self.pointers(*[addresses[slot] for slot in launch.slots])
        if launch.cleared_bytes:
            ctypes.memset(addresses[launch.slots[-1]], 0, launch.cleared_bytes)
        helpers = min(threads, self.worthwhile_threads) - 1
        if helpers > 0:
            _run_shared()(self.function, *self.records, buffers, launch.blocks, self.total_blocks, helpers)
        else:
            self.function(*self.records, buffers, launch.blocks, 0, self.total_blocks)


class HostQueue:
    """All that a call needs is built before its first kernel runs, so a failed build leaves nothing half-written."""

    def __init__(self, launches: Launches) -> None:
        self._launches = launches
        self._items = [_Item(launch) for launch in launches.items]
        self._is_worth_sharing = any(item.worthwhile_threads > 1 for item in self._items)

    def run(self, framework: Framework, addresses: list[int]) -> None:
        threads = thread_count() if self._is_worth_sharing else 1
        if threads > 1:
            _run_shared()  # builds the pool
        if offsets := self._launches.workspace_offsets:
            start, _kept_alive = framework.reserve(self._launches.workspace_bytes, None)
            addresses = addresses + [start + offset for offset in offsets]
        for item in self._items:
            item.run(addresses, threads)
            counters.launches.step()


@cache
def _run_shared() -> cxx.HostFunction:
    source = files(__package__).joinpath("threads.cpp").read_text(encoding="utf-8")
    function = cxx.load_library(source).run_shared
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    function.argtypes, function.restype = (pointer, pointer, count, pointer, count, count, count), None
    return function
