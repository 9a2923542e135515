"""The CUDA driver's functions, on the host's memory and emulated kernels.

Nothing runs until the host waits, and then the newest work that the streams allow runs first. So a missing wait shows
as a wrong result. Memory that is freed is poisoned, and using it, or anything of another GPU's, is a fault.
"""

import ctypes
import inspect
import threading
from collections import deque
from itertools import count

import numpy as np

from opspec.toolchain import cxx

DEVICES = 2
INVALID_VALUE, OUT_OF_MEMORY, NO_CONTEXT, NOT_READY, WOULD_JOIN_CAPTURE, FAULT = 1, 2, 201, 600, 906, 999
RELAXED = 2
LARGEST_ALLOCATION, LARGEST_INLINE_COPY, CARRIED_BYTES = 2**32, 2**16, 3072
HOST_FUNCTION = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)

faults = []
handles = {}
blocks = {}
captures = set()
lock = threading.RLock()
_numbers = count(16)
_callbacks = []
_error_text = ctypes.create_string_buffer(b"the fake driver found a fault")


class ThisThread(threading.local):
    def __init__(self):
        self.contexts, self.capture_mode = [], 0


thread = ThisThread()


def register(thing):
    handle = next(_numbers)
    handles[handle] = thing
    return handle


def device():
    assert thread.contexts, "the thread has no context"
    return thread.contexts[-1]


class Block:
    def __init__(self, size, place):
        self.bytes, self.place = np.full(size + 32, 0xA5, np.uint8), place
        self.address, self.size = self.bytes.ctypes.data + -self.bytes.ctypes.data % 16, size
        self.is_freed = False
        blocks[self.address] = self  # for good, so that no address is used twice

    def free(self):
        self.bytes[:], self.is_freed = 0xDD, True


def block_at(address):
    return next((each for each in list(blocks.values()) if 0 <= address - each.address <= each.size), None)


def expect_on(place, block):
    assert block, "an address is in no GPU's memory"
    assert not block.is_freed, "memory is used after it was freed"
    assert block.place == place, f"memory of GPU {block.place} is used on GPU {place}"


class Work:
    def __init__(self, action, after=None):
        self.action, self.after, self.number, self.is_done = action, after, next(_numbers), False


class Capture:
    def __init__(self, origin):
        self.origin, self.streams, self.unjoined = origin, {origin}, set()
        self.actions, self.user_objects, self.is_spoilt = [], [], False
        self.handle = register(self)


class Stream:
    everyone = []  # noqa: RUF012

    def __init__(self, place, is_blocking=False):
        self.place, self.is_blocking, self.queue, self.capture = place, is_blocking, deque(), None
        self.everyone.append(self)

    def enqueue(self, action, after=None):
        work = Work(action, after)
        self.queue.append(work)
        return work

    def submit(self, action):
        if self.capture:
            self.capture.actions.append(action)
            self.capture.unjoined.add(self)
        else:
            self.enqueue(action)

    def synchronize(self):
        assert not self.capture, "a stream that is capturing is waited for"
        wait_for(self.enqueue(None))

    def can_go_on(self):
        return self.queue and (self.queue[0].after is None or self.queue[0].after.is_done)


class Event:
    def __init__(self):
        self.place, self.work, self.capture, self.stream = device(), None, None, None


DEFAULT_STREAMS = [Stream(place) for place in range(DEVICES)]


def stream_of(handle):
    stream = DEFAULT_STREAMS[device()] if handle in (0, 1) else handles[handle]
    assert stream.place == device(), "a stream is used on another GPU than its own"
    return stream


def wait_for(work):
    with lock:
        while work and not work.is_done:
            stream = max(filter(Stream.can_go_on, Stream.everyone), key=lambda each: each.queue[-1].number)
            step = stream.queue.popleft()
            step.is_done = True
            try:
                if step.action:
                    step.action()
            except AssertionError as error:
                faults.append(str(error))


def finish_everything():
    for stream in list(Stream.everyone):
        if stream.queue:
            wait_for(stream.queue[-1])


def not_in_captures(what):
    if captures and thread.capture_mode != RELAXED:
        for capture in captures:
            capture.is_spoilt = True
        raise AssertionError(f"{what} spoilt a capture")


def put(address, value, kind=ctypes.c_int64):
    kind.from_address(address).value = value


def bytes_at(address, count):
    return np.frombuffer(ctypes.string_at(address, count), np.uint8).copy()


def word_at(address):
    return ctypes.c_int64.from_address(address).value


def init(flags):
    pass


def error_text(error, text):
    put(text, ctypes.addressof(_error_text))


def device_count(result):
    put(result, DEVICES, ctypes.c_int)


def retain_primary_context(context, place):
    put(context, place + 1)


def current_device(result):
    if not thread.contexts:
        return NO_CONTEXT
    return put(result, device(), ctypes.c_int)


def push_context(context):
    thread.contexts.append(context - 1)


def pop_context(context):
    thread.contexts.pop()


def create_stream(result, flags):
    put(result, register(Stream(device())))


def synchronize_stream(stream):
    not_in_captures("waiting for a stream")
    stream_of(stream).synchronize()


def wait_for_event(stream, event, flags):
    stream, event = stream_of(stream), handles[event]
    if event.capture:
        assert event.capture in captures, "an event of a finished capture is waited for"
        assert stream.capture in (None, event.capture) and stream not in DEFAULT_STREAMS, "a stream cannot join"
        stream.capture = event.capture
        event.capture.streams.add(stream)
        if stream is event.capture.origin:
            event.capture.unjoined.discard(event.stream)
    elif event.work:
        assert not stream.capture, "a capture waits for work outside it"
        stream.enqueue(None, event.work)


def create_event(result, flags):
    put(result, register(Event()))


def record_event(event, stream):
    event, stream = handles[event], stream_of(stream)
    assert event.place == stream.place, "an event is recorded on another GPU than its own"
    event.stream, event.capture, event.work = stream, stream.capture, None if stream.capture else stream.enqueue(None)


def query_event(event):
    not_in_captures("asking about an event")
    work = handles[event].work
    return NOT_READY if work and not work.is_done else 0


def synchronize_event(event):
    not_in_captures("waiting for an event")
    wait_for(handles[event].work)


def destroy_event(event):
    del handles[event]


def allocate(result, size):
    not_in_captures("allocating")
    return OUT_OF_MEMORY if size > LARGEST_ALLOCATION else put(result, Block(size, device()).address)


def free(address):
    not_in_captures("freeing")
    blocks[address].free()


def free_in_order(address, stream):
    stream_of(stream).submit(blocks[address].free)


def allocate_pinned(result, size, flags):
    not_in_captures("allocating")
    put(result, Block(size, "pinned").address)


def upload(to, source, size, stream):
    is_pinned = block_at(source) is not None
    if not is_pinned and size > LARGEST_INLINE_COPY:
        stream_of(stream).synchronize()
    _write(to, source if is_pinned else ctypes.string_at(source, size), size, stream_of(stream), ctypes.memmove)


def copy(to, source, size, stream):
    stream, block = stream_of(stream), block_at(source)
    stream.submit(lambda: expect_on(stream.place, block))
    _write(to, source, size, stream, ctypes.memmove)


def fill(address, value, size, stream):
    _write(address, value % 256, size, stream_of(stream), ctypes.memset)


def _write(to, what, size, stream, writer):
    block = block_at(to)

    def act():
        expect_on(stream.place, block)
        assert to + size <= block.address + block.size, "a copy runs past its block"
        writer(to, what, size)

    stream.submit(act)


def carries_records(kernel):
    return "Carried carried" in kernel.source


def parameter_info(function, index, offset, size):
    kernel, _ = handles[function]
    if index != 2 + len(kernel.buffers) or not carries_records(kernel):
        return INVALID_VALUE
    return put(size, CARRIED_BYTES)


def launch(function, columns, rows, layers, threads, threads_y, threads_z, shared, stream, arguments, extra):
    (kernel, place), stream = handles[function], stream_of(stream)
    columns, rows, layers, threads = (each % 2**32 for each in (columns, rows, layers, threads))
    first, *others = (word_at(arguments + 8 * index) for index in range(2 + len(kernel.buffers)))
    samples, *addresses = map(word_at, others)
    assert place == stream.place, "a kernel is launched on another GPU than its own"
    settles = samples < 0
    is_covered = -samples <= columns * threads if settles else samples <= rows * layers
    assert threads == kernel.threads and rows <= 65_535 and is_covered, "the grid is wrong"
    if not kernel.records_in_memory:
        by_value = bytes_at(first, kernel.record_dtype.itemsize)
    elif carries_records(kernel) and word_at(carried := word_at(arguments + 8 * (2 + len(kernel.buffers)))):
        assert not word_at(first), "a kernel is given its records twice"
        by_value = bytes_at(carried + 8, CARRIED_BYTES - 8)
    else:
        by_value = None
    records = word_at(first) if by_value is None else by_value.ctypes.data
    in_memory = [*filter(None, addresses), *[records] * (by_value is None)]  # a band has no memory
    used = list(map(block_at, in_memory))
    pointers, run = np.array(addresses), HOST_FUNCTION(cxx.load(kernel))

    def act(kept=by_value):
        for block in used:
            expect_on(place, block)
        if settles:
            return run(records, 1, pointers.ctypes.data, 0, 0, -samples)
        return run(records, "per_sample" in kernel.entry, pointers.ctypes.data, columns, 0, columns * samples)

    stream.submit(act)


def capture_info(stream, status, number, graph, nodes, node_count):
    stream = stream_of(stream)
    if stream in DEFAULT_STREAMS and any(each.origin.is_blocking for each in captures):
        return WOULD_JOIN_CAPTURE
    capture = stream.capture
    put(status, 1 + capture.is_spoilt if capture else 0, ctypes.c_int)
    for address in (number, graph):
        put(address, capture.handle if capture else 0)
    return 0


def exchange_capture_mode(mode):
    given = ctypes.c_int.from_address(mode)
    given.value, thread.capture_mode = thread.capture_mode, given.value


def create_user_object(result, data, destroy, references, flags):
    put(result, register(lambda: ctypes.CFUNCTYPE(None, ctypes.c_int64)(destroy)(data)))


def release_user_object(user_object, references):
    handles.pop(user_object)()


def give_to_graph(graph, user_object, references, flags):
    handles[graph].user_objects.append(user_object)


FUNCTIONS = {
    "cuInit": init,
    "cuGetErrorString": error_text,
    "cuDeviceGetCount": device_count,
    "cuDevicePrimaryCtxRetain": retain_primary_context,
    "cuCtxGetDevice": current_device,
    "cuCtxPushCurrent_v2": push_context,
    "cuCtxPopCurrent_v2": pop_context,
    "cuStreamCreate": create_stream,
    "cuStreamSynchronize": synchronize_stream,
    "cuStreamWaitEvent": wait_for_event,
    "cuEventCreate": create_event,
    "cuEventRecord": record_event,
    "cuEventQuery": query_event,
    "cuEventSynchronize": synchronize_event,
    "cuEventDestroy_v2": destroy_event,
    "cuMemAlloc_v2": allocate,
    "cuMemFree_v2": free,
    "cuMemFreeAsync": free_in_order,
    "cuMemHostAlloc": allocate_pinned,
    "cuMemFreeHost": free,
    "cuMemcpyHtoDAsync_v2": upload,
    "cuMemcpyDtoDAsync_v2": copy,
    "cuMemsetD8Async": fill,
    "cuLaunchKernel": launch,
    "cuFuncGetParamInfo": parameter_info,
    "cuStreamGetCaptureInfo_v2": capture_info,
    "cuThreadExchangeStreamCaptureMode": exchange_capture_mode,
    "cuUserObjectCreate": create_user_object,
    "cuUserObjectRelease": release_user_object,
    "cuGraphRetainUserObject": give_to_graph,
}


def address_of(name, does_nothing=False):
    function = FUNCTIONS[name]

    def guarded(*arguments):
        try:
            with lock:
                return 0 if does_nothing else function(*arguments) or 0
        except Exception as error:
            faults.append(f"{name}: {error!r}")
            return FAULT

    # Every argument travels in a register or a slot of 64 bits.
    kinds = [ctypes.c_int if each == "place" else ctypes.c_int64 for each in inspect.signature(function).parameters]
    _callbacks.append(ctypes.CFUNCTYPE(ctypes.c_int, *kinds)(guarded))
    return ctypes.cast(_callbacks[-1], ctypes.c_void_p).value
