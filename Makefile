# make.py does the work, and first sets up a local environment in .venv.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)

.PHONY: study suite check test lint kernels bench docs results clean

study check test bench:
	$(PYTHON) make.py $@ $(ARGS)

lint kernels docs:
	$(PYTHON) make.py $@

suite:
	$(PYTHON) make.py study suite out=results/runs/suite $(ARGS)

# Refreshes the reference report that is committed.
results: suite
	rm -rf results/figures
	cp -r results/runs/suite/README.md results/runs/suite/figures results/

clean:
	rm -rf .venv build simstudy.egg-info
