PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
WHISPER_INSTALLED := $(VENV)/.whisper-installed
# A build for the CPU is enough.
TORCH ?= torch==2.13.0
# Compiling all of TensorFlow takes a minute. Python caches what is imported.
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
INSTALL := $(PIP_INSTALL)
REFERENCES_INSTALLED := $(VENV)/.references-installed
GENERATOR := $(VENV)-generator
UV_INSTALL := $(GENERATOR)/bin/uv pip install --quiet --python $(GENERATOR)
# For test-nets: how many times the examples of the default suite, and which ones.
SCALE ?= 20
SEED ?= 0
unexport PYTHONDONTWRITEBYTECODE
BENCHMARKS := $(filter-out __init__ harness,$(basename $(notdir $(sort $(wildcard benchmarks/*.py)))))

.PHONY: demo tutorial test test-generator test-each-class test-slow test-nets test-returnn test-references test-whisper lint bench

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

tutorial: $(INSTALLED)
	$(BIN)/python examples/g2p/train.py

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 2

# The tests that need no framework, with the oldest dependencies that netgen allows.
test-generator:
	$(PYTHON) -m venv --clear $(GENERATOR)
	$(GENERATOR)/bin/pip install --quiet uv
	$(UV_INSTALL) --resolution lowest-direct --editable .
	$(UV_INSTALL) --editable ".[dev]"
	$(GENERATOR)/bin/python -m pytest -n 2

# Each class under XLA and in RETURNN, which needs g++, and some through torch.export.
test-each-class: $(INSTALLED)
	$(BIN)/python -m pytest -n 2 --dist loadfile -m each_class tests/returnn/target \
		tests/conformance tests/layers tests/targets tests/export tests/planning

test-slow: $(INSTALLED)
	$(BIN)/python -m pytest -n 2 -m "slow and not reference" --ignore tests/project/test_whisper.py --ignore tests/returnn/target

test-nets: $(INSTALLED)
	NETGEN_NET_SCALE=$(SCALE) NETGEN_NET_SEED=$(SEED) $(BIN)/python -m pytest -n 2 -m net

# The first run compiles RETURNN's native ops, for minutes, with g++.
test-returnn: $(INSTALLED)
	$(BIN)/python -m pytest -m slow tests/returnn/target

# Against i6_models, librosa, RETURNN and transformers. It downloads some published models.
test-references: $(REFERENCES_INSTALLED)
	$(BIN)/python -m pytest -n 2 -m reference

# Needs the program espeak-ng, and downloads openai/whisper-tiny.
test-whisper: $(WHISPER_INSTALLED)
	$(BIN)/python -m pytest -m slow tests/project/test_whisper.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/black --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

bench: $(REFERENCES_INSTALLED)
	@set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) $(TORCH)
	$(INSTALL) --editable ".[tensorflow,torch,export,huggingface,tutorial,returnn,dev]" "transformers>=5"
	touch $@

$(WHISPER_INSTALLED): $(INSTALLED)
	$(INSTALL) --editable ".[whisper]"
	touch $@

$(REFERENCES_INSTALLED): $(INSTALLED)
	$(PIP_INSTALL) --editable ".[references]"
	touch $@
