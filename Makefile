# Each target sets up .venv by itself. To choose the Python for it: make run PYTHON=/path/to/python

PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: run web test lint lint-page bench soak

run: .venv/installed-run
	@exec $(BIN)/durakdos $(ARGS)

web: .venv/installed-run
	@exec $(BIN)/durakdos web $(ARGS)

# The tests start the bot dozens of times, and each start would compile it where Python keeps no cache.
test: .venv/installed-dev
	@$(BIN)/python -m compileall -q bot engine
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This alone needs Node.js 26. It also fetches axe, for the browser tests.
lint-page:
	npm ci --loglevel=error --no-audit --no-fund
	node_modules/.bin/eslint .
	node_modules/.bin/prettier --log-level warn --check bot/adapters/web/static/*.js bot/adapters/web/static/*.css
	node_modules/.bin/tsc

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

# A venv holds absolute paths, so the stamp names the checkout: one that has moved is set up again.
ifneq ($(shell cat .venv/installed-run 2>/dev/null),$(CURDIR))
.PHONY: .venv/installed-run .venv/installed-dev
endif

# Standard input may hold a game that is piped into `make run`, so pip does not get it.
.venv/installed-run .venv/installed-dev: .venv/installed-%: pyproject.toml constraints.txt
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || { echo \
	  "durakdos needs Python 3.15. Install it, or name it: make run PYTHON=/path/to/python" >&2; exit 1; }
	@echo "Setting up .venv; this takes a minute or two." >&2
	@"$(PYTHON)" -m venv --clear .venv >&2
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt \
	  --editable '.$(if $(filter dev,$*),[dev])' </dev/null >&2
	@pwd -P | tee .venv/installed-run >$@
