PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
PEER := .venv-peer/ready

.PHONY: setup demo test lint bench bench-commands gpu-check slurm-check

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# d3rlpy needs an older Gymnasium, so it has an environment of its own.
$(PEER):
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet $(shell grep '^torch==' constraints.txt) d3rlpy==2.8.1
	touch $@

demo: $(READY)
	$(BIN)/python scripts/train.py experiment=demo

test: $(READY)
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
