# Finds a Rust that scripts/setup has only just installed.
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin

# Tests leave the developer's key ring alone.
test test-fleet test-full: export CIVETTA_KEY_STORE = file

SHELL_SCRIPTS = $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env )?(ba)?sh$$' -- ':!*.md' ':!*.rs')

CIVETTA = $(or $(CARGO_TARGET_DIR),target)/debug/civetta

.PHONY: setup setup-dev setup-fleet demo lint lint-guests test test-fleet test-full bench

# Installs whatever is missing to build and run Civetta and its plugins.
setup:
	@scripts/setup

setup-dev:
	@scripts/setup --dev

setup-fleet:
	@scripts/setup --fleet

# Serves a small shop on loopback, and works in it with real actions and a plugin. It needs no key.
demo: export CIVETTA_HOME = $(CURDIR)/target/demo-home
demo: setup
	cargo build --workspace --locked
	CARGO_TARGET_DIR=$(CURDIR)/target/guests $(CIVETTA) plugin build plugins/table-export
	$(CIVETTA) plugin install plugins/table-export --site 127.0.0.1 --yes
	$(CIVETTA) demo

lint: setup-dev lint-guests
	cargo fmt --all --check
	shellcheck $(SHELL_SCRIPTS)
	npx biome ci --error-on-warnings
	npx tsc
	npx tsc -p host/civetta/src/server/console
	cargo clippy --workspace --all-targets --locked -- -D warnings

lint-guests: setup-dev
	scripts/lint-guests

# Every check: the linters, then the tests, against real Chromium and real components.
test: lint
	cargo test --workspace --locked

# Three nodes on real PostgreSQL, NATS and SeaweedFS, all on loopback.
test-fleet: setup-fleet
	cargo test --workspace --locked --test e2e fleet:: -- --ignored

# Both, with many more cases in each property test, and with the tests that are marked as slow.
test-full: lint setup-fleet
	scripts/setup-slow-tests
	PROPTEST_CASES=20000 cargo test --workspace --locked -- --include-ignored

bench: setup-dev setup-fleet
	cargo bench --workspace --locked
