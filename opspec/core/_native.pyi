"""A call is a chain, a dict of arguments for each of its steps, the positional images, and the call's own keywords."""

from collections.abc import Callable
from typing import Any, NewType, TypeVar

Chain = NewType("Chain", object)
Latch = NewType("Latch", object)
Finish = NewType("Finish", object)
_Bound = tuple[dict[str, Any], ...]
_Images = tuple[Any, ...]
_Keywords = dict[str, Any]
_Result = TypeVar("_Result")

def chain(compiler: object, signature: object, /) -> Chain: ...
def call(chain: Chain, bound: _Bound, images: _Images, keywords: _Keywords, dst: Any, stream: object, /) -> Any:
    """With no `dst`, it allocates."""

def check(
    chain: Chain, bound: _Bound, images: _Images, keywords: _Keywords, /
) -> tuple[Any, tuple[tuple[str, tuple[tuple[int, ...], ...], bool], ...]]:
    """The Plan, and each result's axes, shapes, and whether it is a list."""

def report(chain: Chain, bound: _Bound, images: _Images, keywords: _Keywords, /) -> dict[str, Any]: ...
def kernels(chain: Chain, bound: _Bound, images: _Images, keywords: _Keywords, dst: Any, /) -> tuple[Any, ...]: ...
def latch(height: int, width: int, device: int, inputs: tuple[tuple[str, str, int, bool, bool], ...], /) -> Latch:
    """An input has a name, a dtype, channels, and whether it is latched and has any size. The host is device -1."""

def wait_for_latch(latch: Latch, /) -> None: ...
def push(chain: Chain, bound: _Bound, frames: _Images, keywords: _Keywords, latch: Latch, stream: object, /) -> Any:
    """There is a frame or None for each input."""

def finish(stream: int, /) -> Finish:
    """The end of the work that a stream of the current device holds now."""

def has_finished(finish: Finish, /) -> bool: ...
def wait_for_finish(finish: Finish, /) -> None: ...
def is_capturing(device: int, stream: int, /) -> bool: ...
def with_default_floats(work: Callable[[], _Result], /) -> _Result:
    """Run it with subnormals kept and rounding to nearest, whatever the program has set."""

def compute(operation: str, operands: tuple[bytes, ...], /) -> bytes:
    """One of the register machine's operations, on runs of 64-bit words."""

def set_hooks(hooks: object, /) -> None: ...
def use_driver(address_of: Callable[[str], int], /) -> None:
    """Take these functions in place of the CUDA driver's, before any is used."""

def launches() -> int: ...
def thread_count() -> int: ...
