import pytest

from opspec.api import gpu


@pytest.fixture
def cupy():
    return gpu.cupy()


@pytest.fixture(scope="session")
def stall():
    """Keep CuPy's current stream busy for about a fifth of a second."""
    source = 'extern "C" __global__ void stall() { for (long long t = clock64(); clock64() - t < 400000000;) {} }'
    kernel = gpu.cupy().RawKernel(source, "stall")
    kernel.compile()
    return lambda: kernel((1,), (1,), ())
