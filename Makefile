VENV ?= .venv
BIN = $(VENV)/bin
# uv finds or downloads the Python that .python-version names. Any python3 can fetch uv.
UV ?= $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: demo install test lint docs

demo: install
	$(BIN)/graphrag-ext demo $(ARGS)

install: $(VENV)/.embedded

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(VENV)/.dev
	$(BIN)/python docs/generate.py

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check uv

$(VENV)/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed $(VENV)

# A stamp for each extra that is installed.
$(VENV)/.embedded $(VENV)/.dev: $(VENV)/.%: pyproject.toml $(VENV)/pyvenv.cfg | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python $(VENV) --editable '.[$*]'
	touch $@
