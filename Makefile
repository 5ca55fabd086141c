PYTHON ?= python3
BIN := .venv/bin
VERSION := $(shell cat .python-version)
# The GPU check runs in whichever Python has CuPy and numba-cuda; gpuga need not be installed there.
GPU_PYTHON ?= $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
SANITIZED := -m pytest -q tests/gpu -k "every_team_size or naive_counts or older_gpus"

.PHONY: demo test test-slow lint settings-page gpu-check gpu-sanitize

demo: .venv/with-base
	$(BIN)/gpuga demo

test: .venv/with-test
	$(BIN)/pytest -n auto --maxprocesses 8 -m "not slow"

test-slow: .venv/with-test
	$(BIN)/pytest -n auto --maxprocesses 8 -m slow

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

settings-page: .venv/with-base
	$(BIN)/python -m gpuga.cli.settings_page > docs/settings.md

gpu-check:
	$(GPU_PYTHON) -c "from gpuga.validate.self_test import resolve; resolve('cuda')"
	$(GPU_PYTHON) -m pytest -q tests/gpu
	$(GPU_PYTHON) -m benchmarks.parity
	$(GPU_PYTHON) -m benchmarks.gpu

gpu-sanitize:
	compute-sanitizer --tool memcheck --error-exitcode 1 $(GPU_PYTHON) $(SANITIZED)
	compute-sanitizer --tool racecheck --error-exitcode 1 $(GPU_PYTHON) $(SANITIZED)

# A .venv of another Python, or of one that is gone, is made anew.
ifeq ($(filter $(VERSION).%,$(shell $(BIN)/python --version 2>/dev/null)),)
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg:
	@PYTHON="$(PYTHON)" scripts/make-venv $(VERSION) .venv

.venv/with-%: pyproject.toml .venv/pyvenv.cfg
	@test -e $(BIN)/pip3 || $(BIN)/python -m ensurepip --default-pip >/dev/null
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
