# Each target installs what it lacks, then configures, builds and runs. The work is CMake's.
UNPLUG := build/release/bin/unplug
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
# Flags for `make fuzz`, such as ARGS='--time 10m'.
ARGS ?=

build = scripts/build.sh $(1) $(JOBS)

.PHONY: all asan gcc fuzz check check-system lint format bench install clean
.NOTPARALLEL:

all:
	@scripts/setup.sh build
	@$(call build,release)

asan:
	@scripts/setup.sh build
	@$(call build,asan) unplug

gcc:
	@scripts/setup.sh build
	@$(call build,gcc)

fuzz: all
	$(UNPLUG) fuzz $(ARGS)

check:
	@scripts/setup.sh build test
	@$(call build,release)
	@$(call build,asan)
	@$(call build,tsan)
	ctest --preset tsan
	ctest --preset asan -j $(JOBS)

check-system:
	@scripts/setup.sh build test
	@$(call build,asan)
	ctest --preset system

lint:
	@scripts/setup.sh build lint
	scripts/lint.sh $(JOBS)

format:
	@scripts/setup.sh lint
	scripts/lint.sh --fix

bench: all
	@$(call build,release) crash_state_bench
	build/release/bin/crash_state_bench

install: all
	cmake --install build/release --prefix $(PREFIX)

clean:
	rm -rf build
