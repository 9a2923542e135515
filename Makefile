PYTHON ?= python3
BIN := .venv/bin
CORE := $(wildcard opspec/core/*.?pp opspec/core/*.inc opspec/core/python/*.?pp)
CPP := $(CORE) $(addprefix opspec/export/library/src/,arguments.?pp cell.hpp definition.?pp errors.hpp *gpu.?pp invocation.?pp)
INSTALLED_FROM := pyproject.toml CMakeLists.txt $(CORE)

.PHONY: setup demo test test-export test-frameworks test-packaging test-sanitizers lint gate docs docs-serve

setup: .venv/installed

.venv/installed: $(INSTALLED_FROM)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/python tools/make_op.py Compositor --phase done --run
	$(BIN)/python examples/composite_photo.py build/demo.png

test: setup
	$(BIN)/pytest -n auto

.venv/frameworks: .venv/installed
	$(BIN)/pip install --quiet --editable '.[frameworks]'
	touch $@

# Holoscan pins an older CuPy, so it gets an environment of its own.
.venv-holoscan/installed: $(INSTALLED_FROM)
	$(PYTHON) -m venv .venv-holoscan
	.venv-holoscan/bin/pip install --quiet --editable '.[holoscan]' hypothesis pytest
	touch $@

test-frameworks: .venv/frameworks .venv-holoscan/installed
	$(BIN)/pytest tests/frameworks
	.venv-holoscan/bin/pytest tests/holoscan

.venv-nvrtc13/installed: $(INSTALLED_FROM)
	$(PYTHON) -m venv .venv-nvrtc13
	.venv-nvrtc13/bin/pip install --quiet --editable . 'cuda-bindings>=13,<14' 'nvidia-cuda-nvrtc>=13,<14' hypothesis pytest
	touch $@

test-export: setup .venv-nvrtc13/installed
	NVRTC_MAJOR=12 $(BIN)/pytest -n auto tests/export_builds
	NVRTC_MAJOR=13 .venv-nvrtc13/bin/pytest tests/export_builds/test_nvrtc.py

test-packaging: setup
	$(BIN)/pytest -n auto tests/packaging

test-sanitizers: setup
	$(BIN)/pytest -n auto tests/sanitizers

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy opspec/ops.py
	$(BIN)/mypy tools/docs_hook.py
	$(BIN)/lint-imports
	$(BIN)/opspec generate --check
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	mkdir -p build && printf '#include "$(CURDIR)/%s"\n' $(filter %.cpp,$(CORE)) > build/core.cpp
	$(BIN)/clang-tidy --quiet build/core.cpp -- -std=c++17 -DPy_LIMITED_API=0x030b0000 \
		-isystem "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"

gate: setup
	$(BIN)/pytest -n auto tests/wrong_operators
	$(BIN)/opspec check --all --phase done --run --strict --require-approval --out build/gate.txt || { grep -A12 ' GAP ' build/gate.txt; exit 1; }

# The theme prints a notice about its successor on every build.
docs docs-serve: export NO_MKDOCS_2_WARNING = 1

docs: setup
	$(BIN)/mkdocs build

docs-serve: setup
	$(BIN)/mkdocs serve
