# Finds a Rust that scripts/setup has only just installed. With its default shell, an older make would not look there.
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)
SHELL := /bin/bash

# Tests leave the developer's key ring alone.
test test-fleet test-full docs: export CIVETTA_KEY_STORE = file
# Many tests wait for a deadline or a server, which would leave a core idle.
test test-fleet test-full: export RUST_TEST_THREADS ?= $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 1)))

SHELL_SCRIPTS = $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env )?(ba)?sh$$' -- ':!*.md' ':!*.rs')

TARGET = $(or $(CARGO_TARGET_DIR),target)
CIVETTA = $(TARGET)/debug/civetta

.PHONY: setup setup-dev setup-fleet demo lint lint-guests test test-fleet test-full bench docs dist check-install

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
# Where the browser is only a means, it is the headless shell, which starts in a third of the time.
test: lint
	QUICK_BROWSER="$$(command -v chromium-headless-shell)" cargo test --workspace --locked

# Three nodes on real PostgreSQL, NATS and SeaweedFS, all on loopback.
test-fleet: setup-fleet
	cargo test --workspace --locked --test e2e fleet:: -- --ignored

# Both, with many more cases in each property test, and with the tests that are marked as slow.
test-full: lint setup-fleet
	scripts/setup-slow-tests
	PROPTEST_CASES=20000 cargo test --workspace --locked -- --include-ignored --skip faults::load::
	@# Alone, since it overloads the machine. The headless shell, where there is one, takes about a third less time.
	CIVETTA_CHROME="$${CIVETTA_CHROME:-$$(command -v chromium-headless-shell)}" \
		cargo test --workspace --locked --test e2e faults::load:: -- --ignored --nocapture

bench: setup-dev setup-fleet
	@scripts/setup --bench
	cargo bench --workspace --locked

# Writes the generated parts of the manual. Their tests fail when they are out of date.
docs: setup
	WRITE_DOCS=1 cargo test --workspace --locked --bins --test e2e the_reference_of

dist: setup
	cargo build --release --locked --bin civetta
	scripts/dist $(TARGET)/release/civetta

# The archive is packed from the binary that cargo installed, so that one build serves both checks. Only the
# dependencies are shared with this folder's builds: cargo would take our crates for those of the commit, and the reverse.
check-install: INSTALLED = $(TARGET)/installed/bin/civetta
check-install: setup-dev
	cargo clean --quiet --release --workspace
	cargo install --locked --force --git 'file://$(CURDIR)' --rev $$(git rev-parse HEAD) civetta \
		--root $(TARGET)/installed --target-dir $(TARGET)
	cargo clean --quiet --release --workspace
	scripts/check-install $(INSTALLED)
	archive=$$(scripts/dist $(INSTALLED)) && scripts/check-install "$$archive"
