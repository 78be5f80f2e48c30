PYTHON ?= python3
VENV ?= .venv
TORCH_VENV ?= .venv-torch
TORCH = torch==2.13.0
# Its other dependencies are large, and serve backends that the tests do not use.
EXECUTORCH = executorch==1.4.1 torchao==0.18.0
EXECUTORCH_NEEDS = ruamel.yaml tabulate

.PHONY: demo test lint conformance bench fuzz mutants docs clean

# Exit code 1 is the point of the demo: these two releases do differ.
demo: $(VENV)/.runtime
	@$(VENV)/bin/bccheck check schemas/torch-2.13.txt schemas/torch-2.14.txt \
		--allowlist schemas/allowlist.yaml; test $$? -eq 1

test: $(VENV)/.test
	$(VENV)/bin/python -m pytest -n auto

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict

# ExecuTorch adds operators to PyTorch when it is imported, so its tests get a process of their own.
RUNTIMES = tests/conformance/test_runtimes.py
conformance: $(TORCH_VENV)/.torch
	$(TORCH_VENV)/bin/python -m pytest --conformance --ignore $(RUNTIMES)
	$(TORCH_VENV)/bin/python -m pytest --conformance $(RUNTIMES)

# With TREE=PATH it measures on that git checkout, and needs no PyTorch.
bench: $(if $(TREE),,$(TORCH_VENV)/.torch) $(VENV)/.runtime
	$(VENV)/bin/python -m benchmarks.run --torch-python $(TORCH_VENV)/bin/python \
		$(if $(TREE),--tree $(TREE))

FUZZ_SECONDS ?= 60
fuzz: $(VENV)/.test
	$(VENV)/bin/python -m pip install -q atheris
	for target in $$($(VENV)/bin/python -m tests.fuzz_targets); do \
		$(VENV)/bin/python -m tests.fuzz $$target $(FUZZ_SECONDS) || exit 1; done

SEED ?= 0
MUTANTS ?= 200
mutants: $(VENV)/.test $(VENV)/.mutants
	$(VENV)/bin/python -m tests.mutants --seed $(SEED) --count $(MUTANTS)

docs: $(VENV)/.runtime
	$(VENV)/bin/bccheck explain --format markdown > docs/rules.md
	$(VENV)/bin/python docs/make_screenshot.py

clean:
	rm -rf $(VENV) $(TORCH_VENV) build dist

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -q -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.mutants: $(VENV)/.%: $(VENV)/.runtime
	$(VENV)/bin/python -m pip install -q -e '.[$*]'
	@touch $@

$(TORCH_VENV)/.torch: pyproject.toml Makefile
	$(PYTHON) -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/python -m pip install -q -e '.[test]' $(TORCH) numpy $(EXECUTORCH_NEEDS)
	$(TORCH_VENV)/bin/python -m pip install -q --no-deps $(EXECUTORCH)
	@touch $@
