# Each target sets up what it needs. Python 3.11 or later and make are enough.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# ONLY narrows the tests by their markers, as in ONLY=slow.
AND_ONLY = $(if $(ONLY), and $(ONLY))

.PHONY: help demo lab bench bench-lab bench-repair bench-aiopslab test test-stack test-servers test-pods lint format constraints python-version

help:
	@echo 'make demo         break a small shop, and watch Rootward find the cause and repair it'
	@echo 'make lab          the shop on real Kubernetes, with faults to inject'
	@echo 'make bench        speed and memory beside their baselines; ARGS=--help for the rows'
	@echo 'make bench-lab    how many of those faults Rootward names; ARGS=--help for options'
	@echo 'make bench-repair how many it repairs by itself'
	@echo 'make bench-aiopslab  how many the AIOpsLab agent finds and mitigates'
	@echo 'make test         the tests that need no server'
	@echo 'make test-stack   the tests on real Kafka, search servers, Kubernetes and Chromium, and of the packaging'
	@echo 'make lint         style, types and import layers'
	@echo 'make format       format the code'
	@echo 'make constraints  pin the newest versions that pyproject.toml allows'

demo: $(INSTALLED)
	$(BIN)/rootward demo

lab: $(INSTALLED)
	$(BIN)/python -m deploy.lab up $(ARGS)

bench: $(INSTALLED)
	@$(BIN)/python -m benchmarks.speed $(ARGS)

bench-lab: $(INSTALLED)
	$(BIN)/python -m benchmarks.lab $(ARGS)

bench-repair: $(INSTALLED)
	$(BIN)/python -m benchmarks.repair $(ARGS)

bench-aiopslab: $(INSTALLED)
	$(BIN)/python -m benchmarks.aiopslab $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest -m "not stack$(AND_ONLY)" $(ARGS)

# In two halves, which mostly wait for their servers: `make -j2 test-stack` runs both at once.
test-stack: test-servers test-pods

test-servers: $(INSTALLED)
	$(BIN)/pytest -m "stack and not pods$(AND_ONLY)" -ra

test-pods: $(INSTALLED)
	$(BIN)/pytest -m "pods$(AND_ONLY)" -ra

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --explicit-package-bases -p deploy.lab -m benchmarks.lab -m benchmarks.repair -m benchmarks.aiopslab
	$(BIN)/mypy --explicit-package-bases --follow-imports=silent --untyped-calls-exclude=tests -p benchmarks.speed
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

$(INSTALLED): pyproject.toml constraints.txt | python-version
	@echo 'Installing Rootward and its dependencies into .venv ...'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check $(PIP_OPTIONS) -c constraints.txt -e '.[dev]'
	@# pip leaves this out for an editable install, and not every process may write the files.
	$(BIN)/python -m compileall -q services
	@touch $@

# From a fresh environment, so that nothing installed by hand is pinned.
constraints: python-version
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(PYTHON) -m venv "$$fresh"; \
	"$$fresh/bin/pip" install --quiet --disable-pip-version-check --no-compile -e '.[dev]'; \
	echo '# The versions that Rootward is tested with. Written by `make constraints`.' > "$$fresh/pins"; \
	"$$fresh/bin/pip" freeze --exclude-editable >> "$$fresh/pins"; \
	cp "$$fresh/pins" constraints.txt

python-version:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "Rootward needs Python 3.11 or later, and '$(PYTHON)' is missing or older." >&2; \
	  echo "Install one and name it, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
	  exit 1; }
