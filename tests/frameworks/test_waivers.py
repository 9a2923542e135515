"""Evidence for the waivers that blame torchvision's unsteady bits."""

import pytest

torch = pytest.importorskip("torch")
functional = pytest.importorskip("torchvision.transforms.v2.functional")


def test_a_contrasts_bits_vary_with_a_values_place():
    def varies(factor):
        source = torch.randint(0, 256, (1, 6, 7), dtype=torch.uint8)
        turned = functional.adjust_contrast(source.flip(1, 2), factor).flip(1, 2)
        return not torch.equal(turned, functional.adjust_contrast(source, factor))

    torch.manual_seed(0)
    assert any(varies(tenths / 10) for tenths in range(40) for _ in range(500))
