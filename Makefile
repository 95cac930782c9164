PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEMO := build/demo
# More options for the demo's `verify`, such as --legacy-python.
VERIFY ?=
# Options for scripts/gpu_report.py, such as --mock.
GPU ?=

.PHONY: help install demo test quick sweep lint bench gpu

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

install: $(INSTALLED) ## Install the tool, TensorFlow and the test tools in .venv

demo: $(INSTALLED) ## Convert a copy of a sample, show the diff, train it on two workers, and verify it
	rm -rf $(DEMO)
	$(BIN)/tfmigrate convert samples/sparse_linear --output $(DEMO)
	git --no-pager diff --no-index samples/sparse_linear/train.py $(DEMO)/train.py || test $$? = 1
	$(BIN)/python scripts/local_workers.py 2 $(DEMO)/train.py --model_dir $(DEMO)/model
	$(BIN)/tfmigrate verify $(DEMO) --original samples/sparse_linear --workers 2 $(VERIFY) \
		--report $(DEMO)/parity.html -- train.py --model_dir fresh

test: $(INSTALLED) ## Run the tests
	$(BIN)/python -m pytest -n 2

quick: $(INSTALLED) ## Run the tests that need no TensorFlow
	$(BIN)/python -m pytest -n 2 -m 'not tensorflow and not sweep'

sweep: $(INSTALLED) ## Run the slow tests
	$(BIN)/python -m pytest -m sweep

lint: $(INSTALLED) ## Check style, types and the directions of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache
	cd runtime && ../$(BIN)/lint-imports --no-cache

bench: $(INSTALLED) ## Measure the tool and converted programs beside their peers, for 20 minutes
	$(BIN)/python benchmarks/convert_speed.py
	$(BIN)/python benchmarks/check_speed.py
	$(BIN)/python benchmarks/training_speed.py
	$(BIN)/python benchmarks/cluster_scaling.py
	$(BIN)/python benchmarks/replica_shares.py "$$($(BIN)/python -m tests.mock_gpu.environment)"
	$(BIN)/python benchmarks/verify_cost.py

gpu: $(INSTALLED) ## Test, verify and measure on this machine's GPUs, or else on mock ones, and report
	$(BIN)/python scripts/gpu_report.py $(GPU)
