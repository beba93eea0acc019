PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-all test-quick lint docs

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q analyses ingest methylhouse sql warehouse
	touch $@

demo: setup
	$(BIN)/methylhouse demo demo

test: setup
	$(BIN)/pytest --quiet --numprocesses 3 --dist worksteal -m "not extended"

test-all: setup
	$(BIN)/pytest --quiet --numprocesses 3 --dist worksteal

test-quick: setup
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal -m "not slow and not extended"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python docs/generate.py
