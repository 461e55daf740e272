# Needs only Python and make. Each target installs what it uses into $(VENV).
PYTHON = python3
VENV = .venv
RUN = $(VENV)/bin/

# For the demo: your own sample sheet, and options for ms-bin and ms-split.
SAMPLES =
BIN =
SPLIT = --folds 5
# The shell reads the path from the environment, so it may hold spaces and quotes.
export SAMPLES

# Without an NVIDIA GPU, PyTorch's CPU build spares several GB of libraries.
TORCH = torch==2.13.0
CPU_BUILDS = $(if $(shell nvidia-smi -L 2>/dev/null),,--extra-index-url https://download.pytorch.org/whl/cpu)

.PHONY: demo test test-oldest lint generate bench

# A command fails on empty or cut input, so a failure anywhere in this pipe reaches its end.
TRAIN = $(RUN)ms-split $(SPLIT) | $(RUN)ms-train -o demo/model.h5

demo: $(VENV)/installed
	@mkdir -p demo && rm -f demo/model.h5
ifeq ($(SAMPLES),)
	@printf '\n== A simulated study: nothing in it was measured\n'
	$(RUN)ms-simulate -o demo/study
	$(RUN)ms-bin --samples demo/study/samples.csv $(BIN) | $(TRAIN)
	@printf '\n== Scores on held-out simulated patients\n'
	$(RUN)ms-eval demo/model.h5 --report demo/report.html
	@printf '\n== The peaks that drive the model\n'
	$(RUN)ms-explain demo/model.h5 --top 5
	$(RUN)ms-plot volcano demo/model.h5 --title "A simulated study" -o demo/markers.svg
	@printf '\n== Answers for newly simulated patients\n'
	$(RUN)ms-simulate --groups 6 --seed 1 -o demo/incoming
	$(RUN)ms-predict demo/model.h5 --samples demo/incoming/samples.csv --per group
else
	$(RUN)ms-bin --samples "$$SAMPLES" $(BIN) | $(TRAIN)
	@printf '\n== Scores on held-out groups of %s\n' "$$SAMPLES"
	$(RUN)ms-eval demo/model.h5 --report demo/report.html
	@printf '\n== To classify new files: $(RUN)ms-predict demo/model.h5 PATH...\n'
endif

test: $(VENV)/installed-test
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(RUN)python -m pytest -n auto

# Every lower bound in pyproject.toml becomes a pin.
test-oldest:
	mkdir -p $(VENV)-oldest
	grep -oE '[[:alnum:]-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(VENV)-oldest/pins
	PIP_CONSTRAINT=$(abspath $(VENV))-oldest/pins $(MAKE) test VENV=$(VENV)-oldest TORCH=torch

lint: $(VENV)/installed-lint
	$(RUN)ruff check .
	$(RUN)ruff format --check .
	$(RUN)mypy

generate: $(VENV)/installed
	$(RUN)python docs/generate.py

bench: $(VENV)/installed-bench
	$(RUN)python benchmarks/run.py
	$(RUN)python benchmarks/training.py
	$(RUN)python benchmarks/networks.py
	$(RUN)python benchmarks/unattended.py idle
	$(RUN)python benchmarks/sweep.py $(VENV)/sweep

$(RUN)pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(RUN)pip
	$(RUN)python -m pip install --quiet --editable .
	@touch $@

$(VENV)/torch: | $(RUN)pip
	$(RUN)python -m pip install --quiet --no-deps --retries 1 $(CPU_BUILDS) '$(TORCH)'
	@touch $@

$(VENV)/installed-%: pyproject.toml | $(VENV)/torch
	$(RUN)python -m pip install --quiet --editable '.[$*]'
	@touch $@ $(VENV)/installed
