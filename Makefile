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
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: $(VENV)/.dev
	$(BIN)/llmeval schema > src/pytest_llmeval/schema.json

integrations compatibility packaging: $(VENV)/.dev
	PATH="$(abspath $(BIN)):$$PATH" bash .ci/$@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.demo: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(VENV) --editable ".[local]"
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(VENV) --editable ".[local,browser,dev]"
	touch $@
