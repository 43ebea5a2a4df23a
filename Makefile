# Every target first sets up a local environment in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: study suite test bench results clean

study: .venv/.run
	$(BIN)/simstudy $(ARGS)

suite: .venv/.run
	$(BIN)/simstudy suite out=results/runs/suite $(ARGS)

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist worksteal

bench: .venv/.run
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scale.py

# Refreshes the reference report that is committed.
results: suite
	rm -rf results/figures
	cp -r results/runs/suite/README.md results/runs/suite/figures results/

clean:
	rm -rf .venv build simstudy.egg-info

# The .pth file lets a script beside this clone import the package, not the clone's own folder.
$(BIN)/python:
	$(PYTHON) -m venv .venv
	pwd >"$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/simstudy.pth"

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.run
