PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Python byte-compiles the few modules that are used as it imports them, which is quicker than pip doing all.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint clean

demo: $(VENV)/installed
	$(BIN)/replica-solver reproduce two-scales --out out

test: $(VENV)/installed-test
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	touch $@

clean:
	rm -rf $(VENV) out build dist .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
