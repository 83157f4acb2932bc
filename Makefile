# `make demo` and `make test` install what they need first. Everything else assumes that `make test` has run once.

# PyTorch, the peer that Tenon is tested and timed against. TENON_PEER may name an environment that has it already.
export TENON_PEER ?= $(CURDIR)/.cache/peer
export TENON_CACHE ?= $(CURDIR)/.cache
export PATH := $(PATH):$(HOME)/.cargo/bin
PYTHON := PYTHONPATH=$(CURDIR)/ffi-tests $(TENON_PEER)/bin/python
STAND_IN := . build/cuda-stand-in/env &&
GENERATED := include bindings/operators.json bindings/cpp/tenon/cpp/generated bindings/haskell/generated \
	bindings/ocaml/lib/generated docs/reference.html
LIBTORCH_PROGRAMS := ffi-tests/libtorch/*.cpp -- -std=c++17 -Iinclude -Ibindings/cpp -Iffi-tests/libtorch/through-tenon
PREFIX ?= /usr/local

# Cargo and CMake share out their own jobs, and must not wait for those of `make test`.
unexport MAKEFLAGS MFLAGS
SIDE_BY_SIDE := --no-print-directory --jobs 2 --output-sync=line
BUILT := --old-file build --old-file library --old-file cuda-stand-in

.PHONY: library build demo speak test test-long lint test-rust test-c test-python conformance guarded careless fuzz bench generate install dist
.PHONY: cuda-stand-in test-cuda gpu-bundle bench-exported bench-chat census chat chat-program fits quick raven-tests all-builds source-checks
.PHONY: long-cuda long-python long-c long-aarch64 long-lint long-operators

build/CMakeCache.txt:
	cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DTENON_CARGO_TARGET_DIR=$(CURDIR)/target

.DEFAULT_GOAL := library
library: build/CMakeCache.txt
	cmake --build build --target tenon-cargo -- --no-print-directory
	cmake --build build --target tenon-command -- --no-print-directory

build: library
	cmake --build build --parallel 2 -- --no-print-directory

demo:
	@scripts/setup demo
	@$(MAKE) --no-print-directory library
	cmake --build build --target classify curve -- --no-print-directory
	@scripts/demo "$(MODEL)" "$(IMAGE)" "$(DEVICE)"

# The words reach the script as they were typed, through the environment: neither make nor a shell expands them.
override TEXT := $(value TEXT)
override PHONEMES := $(value PHONEMES)
export TEXT PHONEMES
speak: MAKEOVERRIDES :=
speak:
	@scripts/setup demo
	@$(MAKE) --no-print-directory library
	cmake -S . -B build
	cmake --build build --target speak -- --no-print-directory
	@scripts/speak

chat-program:
	@cargo build --release --locked -p tenon-chat >&2

chat:
	@scripts/setup demo >&2
	@$(MAKE) --no-print-directory chat-program
	@scripts/chat $(ARGS)

test:
	@scripts/setup test
	@$(MAKE) $(SIDE_BY_SIDE) all-builds source-checks
	@$(MAKE) $(SIDE_BY_SIDE) $(BUILT) test-python test-cuda test-c conformance guarded
	@$(MAKE) --no-print-directory $(BUILT) careless

# The linters and the Python tests keep only one core busy, so other work runs beside them. The careless run has a time limit.
all-builds:
	@$(MAKE) --no-print-directory build cuda-stand-in

source-checks:
	@$(MAKE) --no-print-directory lint test-rust

# For a tree that is built: the C harness, a few samples of every operator, and training, plans, files and ONNX.
quick: build
	cargo fmt --all --check
	ctest --test-dir build --output-on-failure --parallel 2 --label-exclude 'long|cuda' --exclude-regex asan
	$(PYTHON) -m conformance --quick
	$(PYTHON) -m pytest $(patsubst %,ffi-tests/python/test_%.py,training own_layers compile saving loading onnx)

test-long:
	@scripts/setup long
	@$(MAKE) --no-print-directory build cuda-stand-in chat-program
	@$(MAKE) $(SIDE_BY_SIDE) $(BUILT) long-cuda long-python long-c long-aarch64 long-lint long-operators
	$(PYTHON) -m careless --rounds 20 --seed 1

long-cuda: build cuda-stand-in
	$(STAND_IN) TENON_TEST_CUDA=1 cargo test --locked --workspace --test plans
	$(STAND_IN) $(PYTHON) -m guarded --device cuda
	$(STAND_IN) $(PYTHON) -m conformance --device cuda

long-python: build
	$(PYTHON) -m pytest -m long

long-c: build
	ctest --test-dir build --output-on-failure --label-regex long

long-aarch64:
	scripts/test-aarch64

long-lint:
	clang-tidy --quiet $(LIBTORCH_PROGRAMS)
	$(MAKE) --no-print-directory --file ffi-tests/cuda-stand-in/Makefile lint

long-operators: library
	TENON_GUARD=end $(PYTHON) -m conformance --quick
	$(PYTHON) -m conformance --all-in-plans
	$(PYTHON) -m guarded --rounds 10 --seed 1

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy --locked --workspace --test kernels -- --deny warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	shellcheck .ci/run scripts/*
	hlint bindings/haskell/src bindings/haskell/test examples/haskell benches/loops ffi-tests/gpu ffi-tests/released
	clang-tidy --quiet ffi-tests/cpp/binding.cpp ffi-tests/gpu/*.cpp examples/cpp/*.cpp -- -std=c++17 -Iinclude -Ibindings/cpp
	clang-tidy --quiet '--checks=-clang-analyzer-*' $(LIBTORCH_PROGRAMS)
	rm -rf target/generated && cargo run --locked --quiet -p tenon-codegen target/generated
	@for path in $(GENERATED) abi.lock; do diff -r -q $$path target/generated/$$path || { echo "Run make generate."; exit 1; }; done

test-rust:
	cargo test --locked --workspace
	for isa in avx2 scalar; do TENON_ISA=$$isa cargo test --locked --workspace --lib --test plans --quiet || exit; done

test-c: build
	ctest --test-dir build --output-on-failure --parallel 2 --label-exclude 'long|cuda'

test-python: build cuda-stand-in
	cargo test --locked --workspace --test usage --quiet
	$(PYTHON) -m pytest $(ARGS)

test-cuda: build cuda-stand-in
	$(STAND_IN) TENON_GUARD=end cargo test --locked --workspace --test kernels --quiet
	$(STAND_IN) $(PYTHON) -m pytest ffi-tests/gpu
	$(STAND_IN) ctest --test-dir build --output-on-failure --label-regex cuda
	$(STAND_IN) $(PYTHON) -m benches.gpu --rehearse 'small calls|LSTM cell'

gpu-bundle: library
	scripts/gpu-bundle

conformance: library
	$(PYTHON) -m conformance $(ARGS)

guarded: library
	$(PYTHON) -m guarded $(ARGS)

careless: library
	$(PYTHON) -m careless $(ARGS)

# A shell that sources build/cuda-stand-in/env sees a CUDA device 0 that runs on the CPU.
cuda-stand-in:
	@$(MAKE) --no-print-directory --jobs 2 --file ffi-tests/cuda-stand-in/Makefile

fuzz:
	scripts/fuzz $(ARGS)

bench: library
	$(PYTHON) -m benches $(or $(ARGS),--chart docs/performance.png)
	$(if $(ARGS),,$(PYTHON) -m benches.footprint)
	$(if $(ARGS),,$(PYTHON) -m benches.growth)
	$(if $(ARGS),,$(PYTHON) -m benches.overheads)
	$(if $(ARGS),,$(PYTHON) -m benches.server)
	$(if $(ARGS),,$(PYTHON) -m benches.exported)
	$(if $(ARGS),,$(MAKE) --no-print-directory census)
	$(if $(ARGS),,cargo bench --locked -p tenon)

census: library
	$(PYTHON) -m benches.census $(or $(ARGS),--page docs/census.md)

bench-exported: library
	$(PYTHON) -m benches.exported $(ARGS)

bench-chat: library chat-program
	@scripts/setup llama
	$(PYTHON) -m benches.chat $(ARGS)

raven-tests: library
	$(PYTHON) -m raven_tests $(CHECKOUT)

fits:
	$(PYTHON) crates/cpu/fits.py

generate:
	cargo run --quiet -p tenon-codegen .

install: library
	cmake --install build --prefix $(PREFIX)

# An installation in a tarball, for machines without Rust.
dist: library
	scripts/dist
