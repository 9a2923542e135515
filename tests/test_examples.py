"""Each example runs, and its pipeline gives the evaluator's bits on every back end."""

import runpy

import numpy as np
import pytest

from support import CUDA, ROOT, assert_same

CALLS = {
    "detector_crops": ("classifier_batch", ["frames"], {"frame": [0, 0, 2, 1], "out_layout": "NCHW"}, {"box": "boxes"}),
    "segmentation_labels": ("labels", ["logits"], {"height": 50, "width": 70, "layout": "NCHW"}, {}),
    "augment_with_mask": ("augment", ["images", "masks"], {"seed": 0, "out_layout": "NCHW"}, {}),
    "annotate_video": ("annotate", ["luma", "chroma", "logo"], {"faces": [[5, 6, 99, 70]], "objects": []}, {}),
}


def on_gpu(images):
    return list(map(on_gpu, images)) if isinstance(images, list) else pytest.importorskip("cupy").asarray(images)


@pytest.mark.parametrize("backend", ["cpu", CUDA])
@pytest.mark.parametrize("stem", CALLS)
def test_an_example(stem, backend):
    names = runpy.run_path(str(ROOT / f"examples/{stem}.py"), run_name="__main__")
    name, inputs, arguments, from_example = CALLS[stem]
    images, arguments = [names[each] for each in inputs], arguments | {k: names[v] for k, v in from_example.items()}
    wanted = names[name](*images, **arguments, backend="numpy")
    got = names[name](*on_gpu(images) if backend == "cuda" else images, **arguments)
    for own, other in zip(
        *(each.values() if isinstance(each, dict) else [each] for each in (got, wanted)), strict=True
    ):
        assert_same(own if isinstance(own, np.ndarray) else own.get(), other)
