"""A real Ray cluster on this machine gives the bytes of a local run. It uses a GPU if there is one."""

import os
import runpy
from types import SimpleNamespace

import pytest
import ray
from PIL import Image

from opspec import BackendUnavailable, ops
from opspec.api import gpu
from opspec.integrations.ray import map_images
from support import ROOT, assert_same, image, refusal


@pytest.fixture(scope="module")
def address():
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    context = ray.init(
        address="local",
        num_cpus=2,
        num_gpus=int(gpu.is_available()),
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
    )
    yield context.address_info["address"]
    ray.shutdown()


def test_a_column_of_images_of_several_sizes(address):
    sources = [image(5 + number // 2, 9, 3, seed=number) for number in range(6)]
    dataset = ray.data.from_items([{"photo": source, "number": number} for number, source in enumerate(sources)])
    rows = map_images(dataset, ops.gaussian_blur, column="photo", batch_size=3, ksize=3).take_all()
    assert len(rows) == 6
    for row in rows:
        assert_same(row["photo"], ops.gaussian_blur(sources[row["number"]], ksize=3))


def test_several_outputs_go_to_columns_of_their_names(address):
    source = image(5, 9, 3)
    (row,) = map_images(ray.data.from_items([{"image": source}]), ops.mean_std).take_all()
    for name, wanted in zip(("mean", "std"), ops.mean_std(source), strict=True):
        assert_same(row[name], wanted)


def test_the_caller_says_how_many_gpus(address, monkeypatch):
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 64, "GPU": 8})
    dataset = SimpleNamespace(map_batches=lambda actor, compute, num_gpus=0, **others: (num_gpus, compute.min_size))
    assert [map_images(dataset, ops.flip, gpus=gpus) for gpus in (None, 3, 0)] == [(1, 8), (1, 3), (0, 1)]
    assert refusal(map_images, dataset, ops.flip, gpus=-1).code == "param-range"
    with pytest.raises(BackendUnavailable, match="the cluster has 8"):
        map_images(dataset, ops.flip, gpus=9)


def test_run_on_a_folder(address, cli, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(5):
        Image.fromarray(image(20, 30 + number, 3, seed=number)).save(tmp_path / f"in/{number}.png")
    (tmp_path / "in/bad.png").write_text("no")
    status, text = cli("run", "bgr_to_gray", "in", "-o", "spread", "--ray", address)
    assert (status, "bad.png: cannot read" in text, "5 of 6" in text) == (1, True, True)
    cli("run", "bgr_to_gray", "in", "-o", "local")
    written = [{path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("spread", "local")]
    assert written[0] == written[1]


def test_the_example(address, capsys):
    runpy.run_path(str(ROOT / "examples/ray_thumbnails.py"), run_name="__main__")
    assert "8 thumbnails of (32, 48, 3)" in capsys.readouterr().out
