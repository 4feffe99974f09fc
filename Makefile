PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
CHAPTERS ?= $(wildcard notebooks/*.py)

# DATA travels in the environment, where neither make nor the shell interprets its characters.
ifneq ($(value DATA),)
export WOODLIB_DATA := $(value DATA)
endif
unexport DATA
MAKEOVERRIDES :=

.PHONY: book lab test pairs install

book: $(READY)
	$(BIN)/woodlib book

# Kernels start beside their notebooks, so a relative path is made absolute first.
lab: $(READY)
	test -d class || $(BIN)/woodlib students class
	case "$$WOODLIB_DATA" in ""|/*|"~"*) ;; *) WOODLIB_DATA="$$PWD/$$WOODLIB_DATA" ;; esac; \
	$(BIN)/jupyter-lab --ServerApp.root_dir=. --FileContentsManager.preferred_dir=class

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -rsfE -n 2 --dist loadgroup -m "not manual"

pairs: $(READY)
	$(BIN)/python -m woodlib.site.sources $(CHAPTERS)

install: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) .ci/systems.py $(VENV)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
