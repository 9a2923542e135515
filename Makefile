PYTHON ?= python3
BIN := .venv/bin
FRAMEWORKS := .venv-frameworks/bin
OPERATORS ?= --all
SEEDS ?= 10
CORE := $(wildcard opspec/core/*.?pp opspec/core/*.inc opspec/core/python/*.?pp)
CPP := $(CORE) $(addprefix opspec/export/library/src/,arguments.?pp cell.hpp definition.?pp errors.hpp *gpu.?pp invocation.?pp)
INSTALLED_FROM := pyproject.toml CMakeLists.txt $(CORE)

.PHONY: setup demo test test-export test-frameworks test-gate test-packaging test-sanitizers lint gate docs docs-serve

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

# torch needs CUDA 13's bindings, so the frameworks get an environment of their own. Some oracles are torch's.
.venv-frameworks/installed: $(INSTALLED_FROM)
	$(PYTHON) -m venv .venv-frameworks
	$(FRAMEWORKS)/pip install --quiet --editable '.[frameworks,cuda13]'
	touch $@

# Holoscan pins an older CuPy, so it gets an environment of its own.
.venv-holoscan/installed: $(INSTALLED_FROM)
	$(PYTHON) -m venv .venv-holoscan
	.venv-holoscan/bin/pip install --quiet --editable '.[holoscan]' hypothesis pytest
	touch $@

test-frameworks: .venv-frameworks/installed .venv-holoscan/installed
	$(FRAMEWORKS)/pytest -n auto --dist loadfile tests/frameworks
	.venv-holoscan/bin/pytest tests/holoscan

test-export: setup .venv-frameworks/installed
	NVRTC_MAJOR=12 $(BIN)/pytest -n auto tests/export_builds $(EXPORT_FLAGS)
	NVRTC_MAJOR=13 $(FRAMEWORKS)/pytest tests/export_builds/test_nvrtc.py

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

test-gate: setup
	SEEDS=$(SEEDS) $(BIN)/pytest -n auto tests/gate/verdicts

gate: .venv-frameworks/installed
	$(FRAMEWORKS)/opspec check $(OPERATORS) --phase done --run --strict --require-approval $(GATE_FLAGS) \
		--out build/gate.txt || { grep -A12 ' GAP ' build/gate.txt; exit 1; }

# The theme prints a notice about its successor on every build.
docs docs-serve: export NO_MKDOCS_2_WARNING = 1

docs: setup
	$(BIN)/mkdocs build

docs-serve: setup
	$(BIN)/mkdocs serve
