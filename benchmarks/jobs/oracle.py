"""What an operator's oracle makes of one sample. Needs the `oracles` extra."""

import os
from contextlib import closing
from typing import Any

import numpy as np

from opspec import ops
from opspec.cases.configuration import Configuration
from opspec.gate.oracles.oracle import Oracle
from opspec.gate.samples import Sample
from opspec.spec.matrix import default_options
from opspec.spec.project import catalogue

# With IPP, OpenCV's arithmetic depends on the processor. It reads this setting when it is first used.
os.environ["OPENCV_IPP"] = "disabled"


def configure(name: str, sample: np.ndarray, arguments: dict[str, Any]) -> Configuration:
    (spec,) = getattr(ops, name).specs
    options = {option: arguments.get(option, value) for option, value in default_options(spec.definition).items()}
    return Configuration(spec, options, sample.dtype.name, sample.shape[2])


def expected(name: str, samples: list[np.ndarray], arguments: dict[str, Any]) -> np.ndarray:
    """The samples, one for each input, are HWC, and so is the result."""
    configuration = configure(name, samples[0], arguments)
    params = {key: value for key, value in arguments.items() if key in configuration.program.params}
    with closing(Oracle(catalogue(), configuration.spec)) as oracle:
        return oracle(Sample(name, configuration, samples, params)).image


def share_off(got: np.ndarray, wanted: np.ndarray) -> float:
    """The share of the values that differ, by however little."""
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        raise ValueError(f"the result is {got.dtype} {got.shape}, and should be {wanted.dtype} {wanted.shape}")
    return float(np.mean(got != wanted))
