"""The script that starts the child. It loads this folder as a package that is not inside opspec."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

if __name__ == "__main__":
    _package = ModuleSpec("_oracle_child", None, is_package=True)
    _package.submodule_search_locations = [str(Path(__file__).parent)]
    sys.modules[_package.name] = module_from_spec(_package)
    import_module(f"{_package.name}.main").main()
