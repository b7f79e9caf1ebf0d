# Needs only Python 3.11 to 3.14 and make, and installs into .venv. `make lint` also needs Node.js.
PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements.lock
# To try a platform that is not supported, add CHECK_PLATFORM=--version.
CHECK_PLATFORM = deploy/check_platform.py
TORCH_INDEX =
VENDOR = services/warmer/gateway/web/vendor
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints $(LOCK)

# Where .ci/run and docs/contributing.md put SeaweedFS, Compose, Helm, geckodriver and Node.js.
export PATH := $(PATH):$(CURDIR)/.tools/bin
# Without cached bytecode, each server takes three times as long to start.
unexport PYTHONDONTWRITEBYTECODE

# A folder's name reaches the shell in a variable, so that it may hold any character.
DIR =
PRESET =
REGIONS =
SPEECH =
PORT =
unexport DIR
export FOLDER := $(value DIR)
EXPAND_HOME := case "$$FOLDER" in "~"/*) FOLDER="$$HOME$${FOLDER\#?}";; esac
NEEDS_MODELS := $(filter photos audio media,$(or $(PRESET),$(if $(FOLDER),photos)))$(filter-out 0 no,$(SPEECH))

.PHONY: help install models run folder test lint lint-page storefront cluster lock release
.PHONY: docker-smoke buildah-smoke vendor
.NOTPARALLEL:

help:
	@echo "make run [DIR=folder] [PRESET=classic] [PORT=n]   serve a folder, or a built-in sample"
	@echo "make run DIR=folder REGIONS=1                     also find small things in pictures"
	@echo "make run DIR=folder SPEECH=1                      also search what is said"
	@echo "make test [ARGS='-k name']                        run the tests"
	@echo "make install                                      make .venv, with the test dependencies"
	@echo "make models [TORCH_INDEX=url]                     add PyTorch and transformers to it"
	@echo "make lint                                         check style, types and layers"
	@echo "make storefront [PORT=n]                          run an example shop on Warmer"
	@echo "make cluster [PORT=n] [ARGS=--help]               run the cluster as local processes"
	@echo "make .env                                         write the secrets for docker compose"
	@echo "make docker-smoke                                 build the image and run one search"
	@echo "make buildah-smoke [EXTRAS=milvus]                the same without Docker, as root"
	@echo "make lock [ARGS=--upgrade]                        write $(LOCK) from pyproject.toml"
	@echo "make vendor                                       copy the page's libraries from package.json"
	@echo "make release                                      record a release for tests/releases"

install: .venv/.compiled

models: .venv/.models

run: folder .venv/.run $(if $(NEEDS_MODELS),.venv/.models)
	@$(EXPAND_HOME); exec $(BIN)/warmer demo $(PRESET:%=--preset %) $(PORT:%=--port %) \
		$(if $(filter-out 0 no,$(REGIONS)),--regions) $(if $(filter-out 0 no,$(SPEECH)),--speech) \
		$${FOLDER:+-- "$$FOLDER"}

# Before the install, so that a slip of the keyboard costs no download.
folder:
	@$(EXPAND_HOME); test -d "$${FOLDER:-.}" || { echo "Error: $$FOLDER is not a folder" >&2; false; }

# Tests run side by side, so more threads in NumPy or PyTorch would only spin.
test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/.test lint-page
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# In a request, a field that has a default may be left out: hence --default-non-nullable=false.
lint-page: .venv/.test node_modules/.package-lock.json
	node_modules/.bin/biome check --error-on-warnings
	@$(MAKE) --no-print-directory vendor VENDOR=.web_cache/vendor
	diff -rq .web_cache/vendor $(VENDOR)
	$(BIN)/python -m tests.web.print_openapi > .web_cache/openapi.json
	node_modules/.bin/openapi-typescript .web_cache/openapi.json --default-non-nullable=false \
		--output .web_cache/openapi.d.ts
	node_modules/.bin/tsc

# The page's libraries, as browsers load them. Without a bundler, an import must be a path.
vendor: node_modules/.package-lock.json
	@mkdir -p $(VENDOR)
	@sed '/sourceMappingURL/d' node_modules/preact/dist/preact.module.js > $(VENDOR)/preact.js
	@sed '/sourceMappingURL/d; s|from"preact"|from"./preact.js"|' \
		node_modules/preact/hooks/dist/hooks.module.js > $(VENDOR)/hooks.js
	@cp node_modules/htm/dist/htm.module.js $(VENDOR)/htm.js
	@cp node_modules/preact/LICENSE $(VENDOR)/preact-LICENSE.txt
	@cp node_modules/htm/LICENSE $(VENDOR)/htm-LICENSE.txt
	@echo 'export * from "preact";' > $(VENDOR)/preact.d.ts
	@echo 'export * from "preact/hooks";' > $(VENDOR)/hooks.d.ts
	@echo 'export { default } from "htm";' > $(VENDOR)/htm.d.ts

storefront: .venv/.run
	@exec $(BIN)/python -m examples.storefront $(PORT:%=--port %) $(ARGS)

cluster: .venv/.test
	@exec $(BIN)/python -m deploy.local $(PORT:%=--port %) $(ARGS)

release: .venv/.test .venv/.models
	$(BIN)/python -m tests.releases.recorder

.env:
	@umask 077; for name in CLUSTER_SECRET POSTGRES_PASSWORD REDIS_PASSWORD S3_SECRET; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
	@echo BLOB_URL=/var/lib/warmer/files/blobs >> $@

docker-smoke: export COMPOSE_PROJECT_NAME = warmer-smoke
docker-smoke: export PUBLISH = 127.0.0.1:0
docker-smoke: .env
	docker compose build
	trap 'docker compose down --volumes' EXIT; docker compose up --wait && \
		docker compose exec -T gateway python - < deploy/smoke.py

buildah-smoke:
	deploy/buildah-smoke.sh --build-arg "EXTRAS=$(EXTRAS)" $(TORCH_INDEX:%=--build-arg TORCH_INDEX=%)

# PyTorch is pinned by hand: what it depends on differs from build to build.
lock: .venv/.uv
	echo torch > .venv/excluded
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--excludes .venv/excluded --custom-compile-command "make lock" -o $(LOCK) $(ARGS) pyproject.toml
	echo "torch==2.13.0" >> $(LOCK)

node_modules/.package-lock.json: package.json package-lock.json
	@command -v npm >/dev/null || { echo "Error: checking the page needs Node.js 20+ and npm" >&2; false; }
	npm ci --no-audit --no-fund

.venv/.uv:
	@$(PYTHON) $(CHECK_PLATFORM)
	@echo "Making .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) uv
	@touch $@

.venv/.run: pyproject.toml $(LOCK) | .venv/.uv
	@echo "Installing Warmer"
	@$(INSTALL) --editable .
	@touch $@

.venv/.test: .venv/.run
	@$(BIN)/python $(CHECK_PLATFORM) test
	@echo "Installing the test dependencies"
	@$(INSTALL) --editable ".[test]"
	@touch $@

.venv/.compiled: .venv/.test
	@$(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib || true  # some ship other Pythons' files
	@touch $@

# PyTorch comes through pip, so that pip's configuration or TORCH_INDEX can choose its build.
# PyTorch's own indexes may lack the locked versions of what it depends on, so uv installs those.
.venv/.models: .venv/.run
	@$(BIN)/python $(CHECK_PLATFORM) models
	@echo "Installing PyTorch and transformers, a large download. PRESET=classic or sounds does without."
	@test "$$(uname)$(TORCH_INDEX)" != Linux || printf '%s\n' \
		"On Linux, PyPI's PyTorch brings 2.7 GB of CUDA libraries, which only NVIDIA GPUs use." \
		"To do without them, press Ctrl-C and add TORCH_INDEX=https://download.pytorch.org/whl/cpu"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--no-deps $(TORCH_INDEX:%=--index-url %) --constraint $(LOCK) torch
	@$(INSTALL) --editable ".[models]"
	@touch $@
