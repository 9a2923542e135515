"""torch tensors in and out, and operators as custom ops."""

import gc
import runpy

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import opspec
from opspec import ops
from support import CUDA, ROOT, assert_same, image, python, refusal

SOURCE = image(2, 12, 20, 3)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@pytest.fixture(params=["cpu", CUDA])
def tensor(request):
    return torch.from_numpy(SOURCE.copy()).to(request.param)


def test_a_tensor_gives_a_tensor_and_into_writes_in_place(tensor):
    for _ in range(3):  # cold, then warm
        result = ops.invert(tensor)
        assert result.device == tensor.device
        assert_same(result.cpu().numpy(), ~SOURCE)
        assert ops.invert_into(result, result) is result
        assert torch.equal(result, tensor)


def test_channels_last_and_bfloat16(tensor):
    planar = tensor.permute(0, 3, 1, 2)
    assert planar.is_contiguous(memory_format=torch.channels_last)
    result = ops.normalize(planar, mean=torch.tensor(MEAN), layout="NCHW", dtype=torch.bfloat16)
    assert torch.equal(result.cpu(), (planar.cpu() / 255 - torch.tensor(MEAN)[:, None, None]).bfloat16())
    assert torch.equal(ops.convert_to(result, layout="NCHW"), result.float())


def test_params_on_the_tensors_own_device(tensor):
    gains = torch.tensor([[1, 0, 1], [0, 1, 0]], device=tensor.device)
    assert torch.equal(ops.multiply(tensor, value=gains), tensor * gains[:, None, None].byte())


def test_tensors_that_cannot_be_used_are_refused(tensor):
    assert "detach()" in str(refusal(ops.flip, tensor.float().requires_grad_()))
    assert refusal(ops.flip, tensor.to("meta")).code == "unsupported-array"
    assert refusal(ops.flip_into, tensor[:1, :1, :1].expand(tensor.shape), tensor.clone()).code == "output-overlap"


@pytest.mark.filterwarnings("ignore:The PyTorch API of MaskedTensors")
def test_tensors_that_are_more_than_their_memory_are_refused(tensor):
    floats, dst = tensor.float(), torch.empty_like(tensor)
    with torch._subclasses.FakeTensorMode() as mode:
        fake = mode.from_tensor(floats)
    for odd in (fake, torch.masked.masked_tensor(floats, floats > 9), floats._neg_view(), floats.to_sparse()):
        calls = [(ops.flip, odd), (ops.flip, [floats[0], odd]), (ops.flip_into, odd, floats)]
        assert {refusal(*call).code for call in calls} == {"unsupported-array"}
    assert refusal(ops.multiply, floats, value=fake[0, 0, 0]).code == "unsupported-array"
    for transform in (torch.func.functionalize, torch.func.vmap):
        assert refusal(transform(ops.invert), tensor).code == "unsupported-array"
        assert refusal(transform(lambda each: ops.invert_into(each, tensor)), dst).code == "unsupported-array"


def test_autograd_objects_when_a_tensor_that_it_saved_is_written(tensor):
    weight, saved = torch.ones((), device=tensor.device, requires_grad=True), tensor.float()
    for dst, source in ((saved, saved.clone()), (list(saved), list(saved.clone()))):
        loss = (weight * saved).sum()
        ops.flip_into(dst, source)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.parametrize("backend", ["cpu", "emulated", "numpy"])
def test_subnormals_are_kept_when_torch_flushes_its_own(backend):
    halves, tiny = np.full((600, 600), 3e-6, np.float16), np.full((600, 600), 1e-40, np.float32)
    wanted = halves.astype(np.float32), tiny * np.float32(2), np.full_like(tiny, 1e-40)
    torch.set_flush_denormal(True)
    try:
        widened, doubled = ops.convert_to(halves, backend=backend), ops.convert_to(tiny, scale=2, backend=backend)
        lifted = ops.convert_to(np.zeros_like(tiny), offset=1e-40, backend=backend)
        assert torch.tensor(1e-40) * 1 == 0
    finally:
        torch.set_flush_denormal(False)
    for got, right in zip((widened, doubled, lifted), wanted, strict=True):
        assert_same(got, right)


@pytest.mark.parametrize(
    ("name", "arguments"), [("resize", {"height": 5, "width": 7}), ("normalize", {"mean": MEAN, "dtype": "float16"})]
)
def test_opcheck(tensor, name, arguments):
    graph = make_fx(lambda frames: getattr(ops, name)(frames, **arguments))(tensor).graph
    (call,) = graph.find_nodes(op="call_function", target=torch.ops.opspec.call.default)
    outcomes = torch.library.opcheck(call.target, ([tensor], *map(list, call.args[1:3]), *call.args[3:]))
    assert set(outcomes.values()) == {"SUCCESS"}


def test_plain_calls_compile_as_one_graph(tensor):
    chain = opspec.fuse(ops.resize.step(height=6, width=8), opspec.tap(), ops.normalize.step(mean=MEAN))

    def model(frames, dst, side):
        planar, small = chain(ops.flip(frames), out_layout="NCHW")
        ops.invert_into(dst, frames)
        (alone,) = ops.crop([frames[0]], top=0, left=0, height=[side], width=3)
        cut = ops.crop(ops.convert_to(frames[0], dtype=np.int16), top=range(2), left=0, height=2, width=2)
        return planar + 1, small, alone, cut, dst

    compiled = torch.compile(model, fullgraph=True)
    for frames, side in ((tensor, 2), (tensor[:, :9], 4)):
        wanted = model(frames, torch.zeros_like(frames), side)
        assert all(map(torch.equal, compiled(frames, torch.zeros_like(frames), side), wanted))


@opspec.pipeline
def augment(image, mask, *, seed: opspec.Seed, scale: float = 0.75):
    flip = opspec.random(seed).bernoulli()
    small = ops.resize(ops.flip(image, horizontal=flip), height=round(image.height * scale), width=image.width // 2)
    return {"image": ops.normalize(small, mean=MEAN), "mask": ops.pad(ops.flip(mask, horizontal=flip), left=3)}


class Model(torch.nn.Module):
    def forward(self, frames, masks, seed):
        both = augment(ops.invert(frames), masks, seed=seed, out_layout="NCHW")
        return both["image"].mean((2, 3)), both["mask"] + 1, ops.resize(frames, height=frames.shape[1] * 2, width=5)


def model_inputs(*shape, seed):
    return torch.from_numpy(image(*shape, 3)), torch.from_numpy(image(*shape, 1)).long(), torch.tensor(seed)


@pytest.mark.parametrize("strict", [False, True])
def test_an_export_runs_at_other_sizes_in_a_fresh_process(tmp_path, strict):
    sizes = dict(enumerate(torch.export.Dim(name, min=4 if name != "n" else 1, max=4096) for name in "nhw"))
    exported = torch.export.export(
        Model(), model_inputs(2, 12, 20, seed=1), dynamic_shapes=[sizes, sizes, None], strict=strict
    )
    torch.export.save(exported, tmp_path / "model.pt2")
    inputs = model_inputs(5, 31, 17, seed=9)
    torch.save((inputs, Model()(*inputs)), tmp_path / "case.pt")
    code = """
        import torch
        import opspec.integrations.torch
        inputs, wanted = torch.load("case.pt")
        print(all(map(torch.equal, torch.export.load("model.pt2").module()(*inputs), wanted)))
    """
    assert python(code, cwd=tmp_path) == "True\n"


@pytest.mark.parametrize(
    "keywords", [{}, {"tracing_mode": "fake"}, {"tracing_mode": "symbolic"}, {"pre_dispatch": True}]
)
def test_make_fx_records_the_call_and_not_its_result(keywords):
    graph = make_fx(Model(), **keywords)(*model_inputs(2, 12, 20, seed=1))
    frames, masks, seed = model_inputs(2, 12, 20, seed=2)
    assert all(map(torch.equal, graph(~frames, masks, seed), Model()(~frames, masks, seed)))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_jit_trace_is_refused_by_name():
    assert (
        "torch.jit.trace is unsupported"
        in refusal(torch.jit.trace, lambda x: ops.invert(x), torch.from_numpy(SOURCE)).message
    )


class Augmented(torch.utils.data.Dataset):
    def __init__(self, pipeline):
        self.pipeline = pipeline

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.pipeline(SOURCE[index], SOURCE[index, ..., :1], seed=index)["image"]


def test_a_pipeline_runs_in_data_loader_workers():
    (batch,) = torch.utils.data.DataLoader(Augmented(augment), batch_size=2, num_workers=1)
    assert_same(batch.numpy(), augment(SOURCE, SOURCE[..., :1], seed=[0, 1])["image"])


def test_the_example(capsys):
    runpy.run_path(str(ROOT / "examples/torch_preprocess.py"), run_name="__main__")
    assert capsys.readouterr().out == "features: (2, 8, 20, 20)\nthe centre was at (640.0, 360.0)\n"


@pytest.mark.gpu
def test_normalize_equals_torchvision():
    functional = pytest.importorskip("torchvision.transforms.functional")
    source = np.repeat(np.arange(256, dtype=np.uint8).reshape(16, 16, 1), 3, axis=2)
    wanted = functional.normalize(functional.to_tensor(source), MEAN, STD)
    assert torch.equal(
        ops.normalize(torch.from_numpy(source).cuda(), mean=MEAN, std=STD, out_layout="CHW").cpu(), wanted
    )


@pytest.mark.gpu
@pytest.mark.parametrize("named", [False, True])
def test_work_follows_torchs_current_stream(named):
    data, source = torch.from_numpy(SOURCE.copy()).cuda(), torch.zeros(SOURCE.shape, dtype=torch.uint8, device="cuda")
    ops.invert(source).cpu()
    side, other = torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(side):
        torch.cuda._sleep(200_000_000)
        source.copy_(data)
        result = ops.invert(source, stream=other if named else None)
        assert not side.query()
        assert_same(result.cpu().numpy(), ~SOURCE)


def capturing(graph):
    gc.collect()  # an earlier test's graph, collected during the capture, would spoil it
    return torch.cuda.graph(graph)


@pytest.mark.gpu
def test_a_torch_graph_replays_a_call_with_a_workspace():
    source = torch.zeros(SOURCE.shape, dtype=torch.uint8, device="cuda")
    ops.equalize_hist(source)
    graph = torch.cuda.CUDAGraph()
    with capturing(graph):
        result = ops.equalize_hist(source)
    source.copy_(torch.from_numpy(SOURCE.copy()))
    graph.replay()
    assert_same(result.cpu().numpy(), ops.equalize_hist(SOURCE))
    assert refusal(ops.add_weighted, source, source.cpu()).code == "device-mismatch"


@pytest.mark.gpu
def test_a_torch_graph_owns_the_workspace_of_a_call_on_another_stream():
    source, other = torch.from_numpy(SOURCE.copy()).cuda(), torch.cuda.Stream()
    dst, graph = torch.zeros_like(source), torch.cuda.CUDAGraph()
    with capturing(graph):
        ops.equalize_hist_into(dst, source, stream=other)
    bystanders = [torch.full((size,), 7, device="cuda") for size in (128, 1024, 4096) * 4]
    graph.replay()
    assert_same(dst.cpu().numpy(), ops.equalize_hist(SOURCE))
    assert all((each == 7).all() for each in bystanders)
    assert torch.equal(ops.equalize_hist(source, stream=other), dst)


@pytest.mark.gpu
def test_a_call_with_a_workspace_under_reduce_overhead():
    compiled = torch.compile(lambda frames: ops.equalize_hist(frames + 1) // 2, mode="reduce-overhead", fullgraph=True)
    for seed in range(5):
        frames = image(2, 12, 20, 3, seed=seed)
        assert_same(compiled(torch.from_numpy(frames).cuda()).cpu().numpy(), ops.equalize_hist(frames + 1) // 2)
