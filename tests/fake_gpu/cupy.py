"""As much of CuPy as opspec and its GPU tests use, on the fake driver."""

import ctypes
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from fake_gpu import driver

kernels = {}
_DLPACK_CUDA, _DEVICE_OFFSET = 2, 40
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def current_device():
    return driver.thread.contexts[-1] if driver.thread.contexts else 0


class Device:
    compute_capability = "90"

    def __init__(self, number=None):
        self.id = current_device() if number is None else number

    def __enter__(self):
        driver.thread.contexts.append(self.id)

    def __exit__(self, *error):
        driver.thread.contexts.pop()

    def synchronize(self):
        driver.finish_everything()


class CurrentStreams(threading.local):
    def __init__(self):
        self.by_device = [[Stream(null=place)] for place in range(driver.DEVICES)]


class Stream:
    def __init__(self, non_blocking=False, null=None):
        if null is None:
            self.inner = driver.Stream(current_device(), not non_blocking)
            self.ptr = driver.register(self.inner)
        else:
            self.inner, self.ptr = driver.DEFAULT_STREAMS[null], 0

    def __enter__(self):
        _current.by_device[self.inner.place].append(self)
        return self

    def __exit__(self, *error):
        _current.by_device[self.inner.place].pop()

    @property
    def done(self):
        return not self.inner.queue

    def synchronize(self):
        self.inner.synchronize()

    def begin_capture(self, mode=None):
        self.inner.capture = driver.Capture(self.inner)
        driver.captures.add(self.inner.capture)

    def end_capture(self):
        capture = self.inner.capture
        driver.captures.remove(capture)
        for stream in capture.streams:
            stream.capture = None
        assert not capture.is_spoilt and capture.unjoined <= {self.inner}, "the capture has failed"
        return Graph(capture)


_current = CurrentStreams()


def get_current_stream(device=None):
    return _current.by_device[current_device() if device is None else device][-1]


def submit(action):
    with driver.lock:
        get_current_stream().inner.submit(action)


class Graph:
    def __init__(self, capture):
        self.capture, self.last = capture, None

    def launch(self):
        for action in self.capture.actions:
            self.last = get_current_stream().inner.enqueue(action)

    def __del__(self):
        driver.wait_for(self.last)
        for user_object in self.capture.user_objects:
            driver.release_user_object(user_object, 1)


class Memory:
    """From the current stream's pool, whose next user may write to it as soon as that stream allows."""

    def __init__(self, size):
        self.stream = None
        if size > driver.LARGEST_ALLOCATION:
            raise MemoryError
        self.block, self.stream = driver.Block(size, current_device()), get_current_stream().inner

    def __del__(self):
        if self.stream:
            self.stream.enqueue(self.block.free)


class Pointer:
    __slots__ = ("device_id", "memory", "offset", "ptr")

    def __init__(self, memory, offset=0):
        self.memory, self.offset = memory, offset
        self.ptr, self.device_id = memory.block.address + offset, memory.block.place

    def __add__(self, offset):
        return Pointer(self.memory, self.offset + offset)

    def copy_from_host(self, address, size):
        ctypes.memmove(self.ptr, address, size)


class ndarray:  # noqa: N801
    __slots__ = ("__weakref__", "data", "device", "dtype", "host")

    def __init__(self, shape, dtype, memptr=None, strides=None):
        self.data = memptr or Pointer(Memory(int(np.prod(shape, dtype=object)) * np.dtype(dtype).itemsize))
        whole = self.data.memory.block.bytes
        self.host = np.ndarray(shape, dtype, whole, self.data.ptr - whole.ctypes.data, strides)
        self.dtype, self.device = self.host.dtype, Device(self.data.device_id)

    shape = property(lambda self: self.host.shape, lambda self, new: setattr(self, "host", self.host.reshape(new)))
    strides = property(lambda self: self.host.strides)
    _c_contiguous = property(lambda self: self.host.flags.c_contiguous)

    def __getitem__(self, index):
        part = self.host[index]
        return ndarray(part.shape, part.dtype, self.data + (part.ctypes.data - self.data.ptr), part.strides)

    def __setitem__(self, index, value):
        target, source = self.host, getattr(value, "host", value)
        with self.device:
            submit(lambda: target.__setitem__(index, source))

    def set(self, values):
        self[...] = values.copy()

    def fill(self, value):
        self[...] = value

    def get(self):
        get_current_stream(self.device.id).synchronize()
        return self.host.copy()

    @property
    def __cuda_array_interface__(self):
        return self.host.__array_interface__ | {"stream": get_current_stream(self.device.id).ptr or 1}

    def __dlpack_device__(self):
        return _DLPACK_CUDA, self.device.id

    def __dlpack__(self, *, stream=None, max_version=None, copy=None):
        assert self.device.id == current_device(), "an array is exported on another GPU than its own"
        own = get_current_stream().inner
        if stream != -1 and driver.stream_of(stream) is not own:
            assert not own.capture and not driver.stream_of(stream).capture, "an export spoilt a capture"
            driver.stream_of(stream).enqueue(None, own.enqueue(None))
        capsule = self.host.__dlpack__(max_version=max_version)
        place = (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, b"dltensor_versioned") + _DEVICE_OFFSET)
        place[:] = self.__dlpack_device__()
        return capsule


def empty(shape, dtype):
    return ndarray(shape, dtype)


def full(shape, value, dtype):
    array = empty(shape, dtype)
    array.host[...] = value
    return array


def zeros(shape, dtype):
    return full(shape, 0, dtype)


def asarray(values):
    return full(values.shape, values, values.dtype)


class Module:
    def load(self, code):
        self.function = SimpleNamespace(ptr=driver.register((kernels[code.decode()], driver.device())))

    def get_function(self, name):
        return self.function


class RawKernel:
    """The tests' only one keeps a stream busy, which any work does here."""

    def __init__(self, source, name):
        pass

    def compile(self):
        pass

    def __call__(self, grid, block, arguments):
        submit(None)


@contextmanager
def using_allocator(allocator):
    yield


cuda = SimpleNamespace(
    runtime=SimpleNamespace(
        getDevice=current_device,
        getDeviceCount=lambda: driver.DEVICES,
        pointerGetAttributes=lambda address: SimpleNamespace(device=driver.block_at(address).place),
        CUDARuntimeError=RuntimeError,
    ),
    Device=Device,
    MemoryPointer=Pointer,
    Module=Module,
    Stream=Stream,
    MemoryAsyncPool=lambda: SimpleNamespace(malloc=None),
    get_current_stream=get_current_stream,
    using_allocator=using_allocator,
)
