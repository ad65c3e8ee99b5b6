PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
READY := .venv/ready
BOX2D := .venv/box2d-ready
PEER := .venv-peer/ready

.PHONY: setup lunar-lander demo test lint bench bench-commands gpu-check slurm-check

setup: $(READY)

lunar-lander: $(BOX2D)

# A new version of Python empties .venv, since venv would otherwise keep the old interpreter.
.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

$(READY): .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Box2D has no wheel for this Python. Its source needs SWIG, which pip's isolated build would not find.
$(BOX2D): $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt swig setuptools
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --quiet --constraint constraints.txt --no-build-isolation box2d-py
	touch $@

# d3rlpy needs an older Gymnasium, so it has an environment of its own.
$(PEER): .python-version
	$(PYTHON) -m venv --clear .venv-peer
	.venv-peer/bin/pip install --quiet $(shell grep '^torch==' constraints.txt) d3rlpy==2.8.1
	touch $@

demo: $(READY)
	$(BIN)/python scripts/train.py experiment=demo

test: $(BOX2D)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY) $(PEER)
	$(BIN)/python -m scripts.bench.updates .venv-peer/bin/python $(SUITES)

bench-commands: $(READY)
	$(BIN)/python -m scripts.bench.commands

gpu-check: $(READY)
	$(BIN)/python -m scripts.gpu_check

# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
slurm-check: $(READY)
	unshare --net scripts/slurm/cluster.sh $(BIN)/python scripts/slurm/check.py
