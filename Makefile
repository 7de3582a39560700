PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
SCRIPT := OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests:benchmarks $(BIN)/python
BENCHMARK := $(SCRIPT) benchmarks

.PHONY: install demo test test-slow test-slurm test-gpu benchmark accuracy scanners registration
.PHONY: agreement scale template starter lint format

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and \
		"eigenage needs Python 3.15 or newer. Name one, as in: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: install
	$(BIN)/eigenage demo

test: install
	$(BIN)/pytest --numprocesses 2

test-slow: install
	$(BIN)/pytest --numprocesses 2 -m slow

test-slurm: install
	tests/with_slurm.sh $(BIN)/pytest -m slurm

test-gpu: install
	$(BENCHMARK)/training.py gpu
	$(BIN)/pytest -m gpu

benchmark: install
	$(BENCHMARK)/imaging.py
	$(BENCHMARK)/training.py
	$(BENCHMARK)/cohorts.py
	$(BENCHMARK)/predicting.py
	$(BENCHMARK)/studies.py build/studies

scale: install
	$(BENCHMARK)/scale.py build/scale

accuracy: install
	$(BENCHMARK)/accuracy.py build/accuracy

scanners: install
	$(BENCHMARK)/scanners.py build/scanners

registration: install
	$(BENCHMARK)/registration.py

template: install
	$(SCRIPT) shipping/template.py

starter: install
	$(SCRIPT) shipping/starter.py build/starter

agreement: install
	$(BENCHMARK)/agreement.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

format: install
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile workflow
