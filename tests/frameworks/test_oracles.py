"""torch as an oracle."""

from pathlib import Path

import pytest

from support import spec_text

REFERENCE = """
import torch
def reference(src):
    return torch.flip(torch.from_numpy(src).permute(2, 0, 1), [2]).permute(1, 2, 0).numpy()
"""


@pytest.mark.parametrize(
    "oracle",
    [
        "cites: torch.flip",
        "call: 'torch.flip(src, [2])'",
    ],
)
def test_it_gets_planar_tensors_and_is_direct(cli, oracle):
    cli("init")
    Path("specs/probe.yaml").write_text(
        spec_text("out = src[y, src.width - 1 - x]", f"oracle: {{{oracle}}}", channels=3)
    )
    Path("specs/references/probe.py").write_text(REFERENCE)
    status, text = cli("check", "probe", "--phase", "review", "--domain", "test", "--run", "--strict")
    assert (status, "rests on the direct oracle torch.flip" in text) == (0, True), text
