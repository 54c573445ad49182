PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
IS_SUPPORTED = import sys; sys.exit(sys.version_info < (3, 11))
# The tests start many processes, and each would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: environment demo test lint schema integrations compatibility packaging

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

# Runs each time, so that an environment which was made with too old a Python is replaced.
environment:
	@$(BIN)/python -c '$(IS_SUPPORTED)' 2>/dev/null || { \
	  $(PYTHON) -c '$(IS_SUPPORTED)' || { echo "Python 3.11 or later is needed. Try: make PYTHON=python3.11"; exit 1; }; \
	  $(PYTHON) -m venv $$(test -f $(VENV)/pyvenv.cfg && echo --clear) $(VENV); }
	@test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv

$(VENV)/.demo: pyproject.toml | environment
	$(BIN)/uv pip install --quiet --python $(VENV) --editable ".[local]"
	touch $@

$(VENV)/.dev: pyproject.toml | environment
	$(BIN)/uv pip install --quiet --python $(VENV) --editable ".[local,browser,javascript,dev]"
	touch $@
