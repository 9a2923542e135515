"""Import this before `torch.export.load`, if the program calls operators. It holds their specs itself."""

import opspec.api.torch_op  # noqa: F401 (it registers the custom op)
