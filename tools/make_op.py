#!/usr/bin/env python3
"""The done-gate: `tools/make_op.py Compositor --phase done --run` is `opspec check` with the same arguments."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"

if __name__ == "__main__":
    if not find_spec("opspec") and VENV.is_dir() and Path(sys.prefix).resolve() != VENV.resolve():
        os.execv(VENV / "bin/python", [str(VENV / "bin/python"), *sys.argv])  # the environment that `make` set up
    sys.path.insert(0, str(ROOT))
    from opspec.cli import main

    main(["check", *sys.argv[1:]])
