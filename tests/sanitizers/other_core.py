"""A pytest plugin, or a first import, that puts another build of the core in place of the installed one."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

os.environ.pop("LD_PRELOAD")  # the C++ compiler has no use for a sanitizer
_spec = spec_from_file_location("opspec.core._native", os.environ["OTHER_CORE"])
sys.modules[_spec.name] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[_spec.name])
