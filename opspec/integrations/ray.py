"""Operators in Ray Data. Needs the `ray` extra.

An operator pickles as its spec's text, so workers need opspec but none of the project's files.
"""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import ray

from opspec.api import gpu
from opspec.api.operators import Operator
from opspec.dtypes import Array
from opspec.errors import BackendUnavailable, Code, InvalidArgument
from opspec.integrations.conversion import Conversion, Task


class _ImageActor:
    def __init__(self, operator: Operator, column: str, on_gpu: bool, arguments: dict[str, Any]) -> None:
        self.operator, self.column, self.on_gpu, self.arguments = operator, column, on_gpu, arguments

    def __call__(self, batch: dict[str, Array]) -> dict[str, Any]:
        columns = [self.column, *(name for name in self.operator.input_names[1:] if name in batch)]
        source, *others = (self._placed(batch[name]) for name in columns)
        result = self.operator(source, **dict(zip(columns[1:], others, strict=True)), **self.arguments)
        if isinstance(result, tuple):
            result = dict(zip(self.operator.output_names, result, strict=False))
        outputs = result if isinstance(result, dict) else {self.column: result}
        return batch | {name: self._as_column(each) for name, each in outputs.items()}

    def _as_column(self, result: Any) -> Any:
        if not isinstance(result, list):
            return result.get() if self.on_gpu else result
        ragged = np.empty(len(result), object)
        for index, image in enumerate(result):
            ragged[index] = image.get() if self.on_gpu else image
        return ragged

    def _placed(self, images: Array) -> Any:
        """Ray gives images of several sizes as an array of arrays, and grey ones of one size with no channel axis."""
        place = gpu.cupy().asarray if self.on_gpu else np.asarray
        if images.dtype == object or images.ndim == 3:
            return [place(image) for image in images]
        return place(images)


class _FileActor:
    def __init__(self, conversion: Conversion, tasks: list[Task], on_gpu: bool) -> None:
        self.conversion, self.tasks, self.on_gpu = conversion, tasks, on_gpu

    def __call__(self, batch: dict[str, Array]) -> dict[str, list[str]]:
        return {"problem": [self.conversion.attempt(self.tasks[index], self.on_gpu) or "" for index in batch["index"]]}


def map_images(
    dataset: Any,
    operator: Operator,
    /,
    *,
    column: str = "image",
    batch_size: int = 32,
    gpus: int | None = None,
    **arguments: Any,
) -> Any:
    """Replace a column of images with the operator's results, in one actor for each GPU, or on CPUs if there is none.

    `gpus` is how many to take, and by default all of the cluster's. A later input comes from the column of its name, or
    from `arguments`. Several outputs go to the columns of their names.
    """
    if gpus is not None and (isinstance(gpus, bool) or not isinstance(gpus, Integral) or gpus < 0):
        raise InvalidArgument(Code.PARAM_RANGE, f"`gpus` must be a whole number of at least 0, not {gpus!r}")
    on_gpu, resources = _actors(gpus)
    return dataset.map_batches(
        _ImageActor, fn_constructor_args=(operator, column, on_gpu, arguments), batch_size=batch_size, **resources
    )


def convert_files(address: str, conversion: Conversion, tasks: list[Task]) -> Iterator[str | None]:
    """Yield each file's problem, or None, as it ends. Every node must see the files at the same paths."""
    ray.init(address=address, log_to_driver=False, logging_level="ERROR", ignore_reinit_error=True)
    ray.data.DataContext.get_current().enable_progress_bars = False
    on_gpu, resources = _actors()
    dataset = ray.data.from_items([{"index": index} for index in range(len(tasks))])
    done = dataset.map_batches(_FileActor, fn_constructor_args=(conversion, tasks, on_gpu), batch_size=8, **resources)
    return (row["problem"] or None for row in done.iter_rows())


def _actors(gpus: int | None = None) -> tuple[bool, dict[str, Any]]:
    if not ray.is_initialized():
        ray.init()
    available = ray.cluster_resources()
    present = int(available.get("GPU", 0))
    if gpus is not None and gpus > present:  # Ray would wait for them for ever
        raise BackendUnavailable(f"`gpus` is {gpus}, but the cluster has {present}")
    if taken := present if gpus is None else int(gpus):
        return True, {"num_gpus": 1, "compute": ray.data.ActorPoolStrategy(size=taken)}
    most = max(int(available.get("CPU", 1)) - 1, 1)  # one is left for reading
    return False, {"compute": ray.data.ActorPoolStrategy(min_size=1, max_size=most)}
