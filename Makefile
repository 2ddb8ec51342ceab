PYTHON ?= python3
BIN := .venv/bin
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed

.PHONY: install report test lint benchmark

install: $(INSTALLED)

# A report needs only wheels. The tools for tests and benchmarks come on top.
$(RUNNABLE): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

$(INSTALLED): requirements-dev.txt $(RUNNABLE)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@

report: $(RUNNABLE)
	$(BIN)/survpipe run

# Whole runs start hundreds of processes, none of which should have to compile the source.
# They spend a part of their time waiting, so three workers suit two cores.
test: install
	$(BIN)/python -m compileall -q survpipe
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow

benchmark: install
	$(BIN)/python -m benchmarks $(ARGS)
