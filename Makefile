# The first of these that runs and is a supported version. Set PYTHON to choose another.
PYTHON ?= $(shell for python in python3 python3.11 python3.12; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 12))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test install lint

run: $(READY)
	$(BIN)/crosscut demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

install: $(READY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml scripts/install-torch
	@test -n "$(PYTHON)" || { echo "Crosscut needs Python 3.11 or 3.12. Install one, or set PYTHON."; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	scripts/install-torch $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
