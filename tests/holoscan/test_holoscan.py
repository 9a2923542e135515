"""Real Holoscan applications. The SDK runs host pipelines without a GPU, given the CUDA runtime library."""

import os
import sysconfig
from pathlib import Path

import pytest

from support import ROOT, python

LIBRARIES = Path(sysconfig.get_path("purelib"), "nvidia/cuda_runtime/lib")


def pixels(code):
    settings = {
        "LD_LIBRARY_PATH": f"{LIBRARIES}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "HOLOSCAN_LOG_LEVEL": "ERROR",
    }
    printed = python(code, env=os.environ | settings, cwd=ROOT / "examples", timeout=120)
    return [[int(word) for word in line.split()[1:]] for line in printed.splitlines() if line.startswith("pixel:")]


@pytest.mark.parametrize("flag", ["--host", pytest.param("--gpu", marks=pytest.mark.gpu)])
def test_the_latest_overlay_is_blended_into_every_base_frame(flag):
    seen = pixels(f"import sys; sys.argv.append('{flag}'); from holoscan_overlay import *; LiveOverlay().run()")
    blended = [[round(20 * n * 127 / 255), 0, round(20 * k * 128 / 255), 255] for n in range(1, 13) for k in (1, 2, 3)]
    assert len(seen) == 12  # an overlay alone emits nothing
    for number, pixel in enumerate(seen):
        assert pixel in [[20 * (number + 1), 0, 0, 255], *blended[3 * number : 3 * number + 3]]
    captions = [pixel[2] for pixel in seen]
    assert captions == sorted(captions)
    assert captions[-1] == 30
    assert len(set(captions)) < len(captions)


def test_an_operator_without_a_latch_waits_for_all_its_inputs():
    code = """
        from holoscan_overlay import *

        class Mix(Application):
            def compose(self):
                mix = HoloscanOperator(self, ops.add_weighted, arguments={"alpha": 1, "beta": 0.5}, name="mix")
                self.add_flow(Source(self, 0, 10, CountCondition(self, 5), name="a"), mix, {("output", "a")})
                self.add_flow(Source(self, 1, 20, CountCondition(self, 2), name="b"), mix, {("output", "b")})
                self.add_flow(mix, Screen(self, name="screen"))

        Mix().run()
    """
    assert pixels(code) == [[20, 10, 0, 20], [40, 20, 0, 20]]


def test_several_outputs_have_a_port_each():
    code = """
        import opspec
        from holoscan_overlay import *

        @opspec.pipeline
        def both(image):
            return {"same": image, "negative": ops.invert(image)}

        class Fork(Application):
            def compose(self):
                node = HoloscanOperator(self, both, name="node")
                self.add_flow(Source(self, 0, 10, CountCondition(self, 1), name="a"), node, {("output", "image")})
                for port in ("same", "negative"):
                    self.add_flow(node, Screen(self, name=port), {(port, "input")})

        Fork().run()
    """
    assert sorted(pixels(code)) == [[20, 0, 0, 10], [235, 255, 255, 245]]


@pytest.mark.parametrize("name", ["invert", "compositor"])
@pytest.mark.parametrize("storage", ["system", pytest.param("device", marks=pytest.mark.gpu)])
def test_a_source_with_a_pool_of_two_blocks_runs_and_shuts_down(name, storage):
    code = f"""
        import sys; sys.argv += ["--gpu"] * {storage == "device"}
        from holoscan.operators import PingTensorTxOp
        from holoscan.resources import BlockMemoryPool, MemoryStorageType
        from holoscan_overlay import *

        class Pooled(Application):
            def compose(self):
                kind, size = MemoryStorageType.{storage.upper()}, {{"rows": 36, "columns": 64, "channels": 4}}
                pool = BlockMemoryPool(self, storage_type=kind, block_size=36 * 64 * 4, num_blocks=2, name="pool")
                frames = CountCondition(self, 20)
                source = PingTensorTxOp(self, frames, allocator=pool, storage_type="{storage}", **size)
                node = HoloscanOperator(self, ops.{name}, name="node")
                self.add_flow(source, node, {{("out", ops.{name}.input_names[0])}})
                self.add_flow(node, Screen(self, name="screen"))

        Pooled().run()
    """
    assert len(pixels(code)) == 20
