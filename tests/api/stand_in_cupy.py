"""Two pretend GPUs behind CuPy's interface. Memory is the host's and kernels are emulated, but a module, a stream or an
address used on the wrong device fails, as it would on real ones."""

import ctypes
import sys
import weakref
from types import SimpleNamespace

import numpy as np

from opspec.toolchain import cxx, nvrtc

current = [0]
blocks = weakref.WeakSet()
kernels = {}
modules = []


def assert_here(address):
    owners = [block.device for block in blocks if block.ptr <= address < block.ptr + block.bytes.size]
    assert owners == current, f"memory of device {owners} is used on device {current}"


class Memory:
    def __init__(self, size):
        self.bytes, self.device = np.zeros(size + 1, np.uint8), current[0]
        self.ptr, self.device_id = self.bytes.ctypes.data, self.device
        blocks.add(self)


class DeviceArray:
    def __init__(self, shape, dtype, data):
        self.host = np.ndarray(shape, dtype, data.bytes)
        self.data, self.device = data, Device(data.device)
        self.dtype, self.nbytes = self.host.dtype, self.host.nbytes

    @property
    def shape(self):
        return self.host.shape

    @shape.setter
    def shape(self, shape):
        self.host = self.host.reshape(shape)

    @property
    def strides(self):
        return self.host.strides

    def get(self):
        return self.host.copy()


class Device:
    compute_capability = "90"

    def __init__(self, number):
        self.id = number

    def __enter__(self):
        self.previous, current[0] = current[0], self.id

    def __exit__(self, *error):
        current[0] = self.previous


class Event:
    done = True

    def __init__(self, disable_timing):
        self.device = current[0]

    def record(self, stream):
        assert [self.device] == current

    def synchronize(self):
        pass


class Module:
    def load(self, code):
        self.kernel, self.device = kernels[code.decode()], current[0]

    def get_function(self, name):
        modules.append(self)
        return SimpleNamespace(ptr=len(modules) - 1)


def launch(function, blocks, *rest):
    kernel, table = modules[function].kernel, rest[-2]
    assert [modules[function].device] == current, "a module is launched on another device than its own"
    places = (ctypes.c_void_p * (len(kernel.buffers) + 2)).from_address(table)
    records, samples, *addresses = (ctypes.c_uint64.from_address(place).value for place in places)
    for address in [*addresses, *[records] * kernel.records_in_memory]:
        assert_here(address)
    pointers = (ctypes.c_void_p * len(addresses))(*addresses)
    start = records if kernel.records_in_memory else places[0]
    cxx.load(kernel)(start, int("per_sample" in kernel.entry), pointers, blocks, 0, blocks * samples)


def empty(shape, dtype):
    return DeviceArray(shape, dtype, Memory(int(np.prod(shape)) * np.dtype(dtype).itemsize))


def asarray(values):
    array = empty(values.shape, values.dtype)
    array.host[...] = values
    return array


def copy(target, source, size, kind, stream):
    assert_here(target)
    ctypes.memmove(target, source, size)


def clear(target, value, size, stream):
    assert_here(target)
    ctypes.memset(target, value, size)


def build(kernel, architecture):
    kernels[kernel.source] = kernel
    return SimpleNamespace(code=kernel.source.encode())


def install():
    null = SimpleNamespace(ptr=0, wait_event=lambda event: None)
    runtime = SimpleNamespace(
        driverGetVersion=lambda: 0,
        getDevice=lambda: current[0],
        setDevice=lambda number: current.__setitem__(0, number),
        getDeviceCount=lambda: 2,
        memcpyAsync=copy,
        memsetAsync=clear,
        memcpyHostToDevice=1,
        memcpyDeviceToDevice=3,
        CUDARuntimeError=RuntimeError,
    )
    cuda = SimpleNamespace(
        runtime=runtime,
        driver=SimpleNamespace(launchKernel=launch, CUDADriverError=OSError),
        Device=Device,
        Event=Event,
        Module=Module,
        Memory=Memory,
        alloc=Memory,
        MemoryPointer=lambda memory, offset: memory,
        Stream=SimpleNamespace(null=null),
        get_current_stream=lambda device: null,
    )
    sys.modules["cupy"] = SimpleNamespace(ndarray=DeviceArray, empty=empty, asarray=asarray, cuda=cuda)
    nvrtc.build = build
