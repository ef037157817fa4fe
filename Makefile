# Each target installs what it needs into a virtual environment in this folder.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-lowest reproduce benchmark

demo: .venv/base
	$(BIN)/xysieve demo --out demo

test: .venv/dev
	$(BIN)/pytest --quiet --numprocesses 2

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests, on the lowest version of each dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct -e ".[dev]"
	.venv-lowest/bin/pytest --quiet --numprocesses 2

# DATA is the folder of real data sets; without it, these two use only simulated ones.
reproduce: .venv/dev
	$(BIN)/python reproduce/run.py $(DATA)

benchmark: .venv/dev
	-$(BIN)/pip install --quiet hyper-corr
	$(BIN)/python benchmarks/run.py $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
