PYTHON ?= python3
BIN := .venv/bin
TRAINERS ?= $(HOME)/.cache/drb_async/trainers

.PHONY: example test test-live test-llama test-trainers test-wheel lint bench graph

example: .venv/installed
	$(BIN)/python -m drb_async run --example --out results-example

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto -q

test-live: .venv/installed-dev
	$(BIN)/python -m pytest -m live -q -rs

test-llama: .venv/installed-dev
	$(BIN)/python -m tests.llama.prepare
	$(BIN)/python -m pytest -m llama -q

# In an environment of their own, since they are large.
test-trainers:
	[ -x $(TRAINERS)/bin/python ] || $(PYTHON) -m venv $(TRAINERS)
	$(TRAINERS)/bin/python -m pip install --quiet torch==2.13.0
	$(TRAINERS)/bin/python -m pip install --quiet --editable '.[inspect]' 'trl>=1.21' hypothesis pytest
	$(TRAINERS)/bin/python -m pytest -m trainers -q tests/api/test_trainers.py
	$(TRAINERS)/bin/python -m pytest -q tests/judges/entailment/test_entailment_model.py

test-wheel: .venv/installed-dev
	$(BIN)/python -m pytest -m wheel -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m bench $(ARGS)

graph: .venv/installed
	$(BIN)/python -m pip install --quiet onnx
	$(BIN)/python -m bench.entailment_graph

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
