PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The tests start many processes, and each would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint schema integrations compatibility packaging

demo: $(VENV)/.demo
	$(BIN)/pytest example_suites/quickstart --junitxml=llmeval-out/junit.xml -v -rx --xfail-tb

test: $(VENV)/.dev
	$(BIN)/python tests/ensure_browser.py
	$(BIN)/pytest -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: $(VENV)/.dev
	$(BIN)/llmeval schema > src/pytest_llmeval/schema.json

integrations compatibility packaging: $(VENV)/.dev
	PATH="$(abspath $(BIN)):$$PATH" bash .ci/$@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Compiling every module up front would take longer than the demo.
$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[local]"
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[local,browser,dev]"
	touch $@
