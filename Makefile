# Each target sets up what it needs in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
# For example CMAKE_DEFINES=MASKWRIGHT_WERROR=ON.
CMAKE_DEFINES ?=

BIN := $(VENV)/bin
# The pinned versions need Python 3.11, so on 3.10 pip picks its own.
PINS := $(if $(findstring Python 3.10.,$(shell $(PYTHON) --version)),,--constraint constraints.txt)
INSTALL := $(BIN)/python -m pip install --quiet $(PINS)
CORE := $(shell find core -name '*.h' -o -name '*.cpp')

.PHONY: demo test docs lint format test-package test-stacks fuzz benchmark-setup

demo: $(VENV)/.package
	$(BIN)/python examples/demo.py

test: $(VENV)/.development
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -rfEs --numprocesses auto --maxprocesses 4 --dist loadfile \
		--ignore tests/stacks --ignore tests/packaging

docs: $(VENV)/.development
	$(BIN)/mkdocs build

lint: $(VENV)/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CORE)

format: $(VENV)/.development
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CORE)

test-package: $(VENV)/.development
	$(BIN)/python -m pytest -q tests/packaging

test-stacks:
	tests/stacks/run

fuzz: $(VENV)/.development
	fuzz/run

benchmark-setup: $(VENV)/.development
	$(INSTALL) --requirement benchmarks/requirements.txt

$(VENV)/.tools: constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) scikit-build-core nanobind cmake ninja
	touch $@

$(VENV)/.package: $(VENV)/.tools pyproject.toml CMakeLists.txt $(CORE)
	PATH="$(abspath $(BIN)):$$PATH" SKBUILD_BUILD_DIR=build/core SKBUILD_CMAKE_DEFINE="$(CMAKE_DEFINES)" \
		$(INSTALL) --no-build-isolation --editable '.[transformers]'
	touch $@

$(VENV)/.development: $(VENV)/.package requirements-dev.txt
	$(INSTALL) --requirement requirements-dev.txt
	@# Only its chat templates are read.
	$(INSTALL) --no-deps "trl; python_version >= '3.11'"
	@# It judges structural tags on the CPU, which needs none of the Triton that it asks for.
	$(INSTALL) --no-deps xgrammar apache-tvm-ffi
	touch $@
