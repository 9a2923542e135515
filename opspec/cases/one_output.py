"""An operator seen as if it had only one of its outputs. The others are still computed."""

from dataclasses import dataclass
from typing import Any

from opspec.api.operators import Operator, Result
from opspec.codegen.kernel import Kernel


def outputs_in(returned: Any) -> list[Any]:
    if isinstance(returned, dict):
        return list(returned.values())
    return list(returned) if isinstance(returned, tuple) else [returned]


@dataclass(frozen=True)
class OneOutput:
    operator: Operator
    place: int = 0

    def __call__(self, /, *images: Any, **arguments: Any) -> Any:
        return outputs_in(self.operator(*images, **arguments))[self.place]

    def into(self, dst: Any, /, *images: Any, **arguments: Any) -> Any:
        return self.operator.into(self._among_others(dst, images, arguments), *images, **arguments)

    def check(self, /, *images: Any, **arguments: Any) -> Result:
        return self.operator.check(*images, **arguments).results[self.place]

    def kernels(self, dst: Any, /, *images: Any, **arguments: Any) -> list[Kernel]:
        whole = None if dst is None else self._among_others(dst, images, arguments)
        return self.operator.kernels(whole, *images, **arguments)

    def _among_others(self, dst: Any, images: tuple[Any, ...], arguments: dict[str, Any]) -> Any:
        if not self.operator.specs[0].definition.outputs:
            return dst
        # The evaluator makes room for the others without building a kernel.
        on_host = {} if arguments.get("backend") in (None, "cuda") else {"backend": "numpy"}
        returned = self.operator(*images, **arguments | on_host)
        outputs = outputs_in(returned)
        outputs[self.place] = dst
        return dict(zip(returned, outputs, strict=True)) if isinstance(returned, dict) else tuple(outputs)
