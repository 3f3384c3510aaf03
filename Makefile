VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
COLLECTION ?= corpus/
PORT ?= 8765
BIN := .venv/bin

.PHONY: run test pytest lint browser debian-browsers pins

# If brat cannot be fetched, get-brat says why, and the sidecar runs with files only.
run: .venv/installed
	@if $(BIN)/python run.py get-brat .brat; then brat="--brat .brat"; else echo "Running without brat." >&2; fi; \
	exec $(BIN)/python run.py --collection "$(COLLECTION)" --port $(PORT) $$brat

# The linters use one core, so the tests start beside them.
test:
	$(MAKE) --jobs 2 lint pytest

# Two processes share the tests, file by file. brat is fetched first, so that they do not both fetch it.
# The tests start the program hundreds of times, so it is compiled even where Python is told to write no bytecode.
pytest: browser
	$(BIN)/python run.py get-brat .brat
	$(BIN)/python -m compileall -q server
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev node_modules/installed
	npm run --silent lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=server $(BIN)/lint-imports --no-logo

# The tests use the system's Chromium and Firefox. Root on Debian gets them from apt; others get Chromium from Playwright.
HAS_CHROMIUM := { [ -n "$$CHROMIUM" ] || command -v chromium || command -v google-chrome; } >/dev/null
HAS_FIREFOX := { command -v firefox-esr || command -v firefox; } >/dev/null
browser: debian-browsers .venv/installed-dev
	@$(HAS_CHROMIUM) || $(BIN)/playwright install chromium
	@$(HAS_FIREFOX) || { echo "Install Firefox: the tests need it." >&2; false; }

debian-browsers:
	@missing="$$($(HAS_CHROMIUM) || echo chromium) $$($(HAS_FIREFOX) || echo firefox-esr)"; \
	if [ "$$missing" != " " ] && [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends $$missing; fi

# Pins the latest releases within the ranges of pyproject.toml. It needs uv.
pins:
	uv pip compile -q --universal --upgrade --python-version $(VERSION) --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --upgrade --python-version $(VERSION) --no-header --no-annotate --extra dev -c requirements.txt \
		pyproject.toml -o requirements-dev.txt

.venv/installed: requirements.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -q -r requirements.txt
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@

node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund
	touch $@
