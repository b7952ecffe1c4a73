# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Tests and linters. Included by the top Makefile.

# Debian's own interpreter, which sees Debian's pytest whatever else is on PATH.
PYTHON ?= /usr/bin/python3
PYTEST = PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest

LEFT_OUT := $(if $(filter arm64,$(ARCH)),$(shell grep '^tests/.*\.c$$' tests/x86-only.txt))
UNIT_TESTS := $(patsubst %.c,$(OUT)/%,$(filter-out $(LEFT_OUT),$(wildcard tests/unit/*_test.c)))
FUZZERS := $(patsubst %.c,build/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))
WORKLOADS := $(patsubst tests/%.c,$(ARCH_OUT)/%,$(filter-out $(LEFT_OUT),$(wildcard tests/workloads/*.c)))

.PHONY: test fuzz test-programs test-tools unit-tests fuzzers workloads
.PHONY: lint lint-all lint-cross lint-text format

$(OUT)/tests/unit/%_test: $(OUT)/tests/unit/%_test.o $(LIBRARY)
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

# This test reads the DWARF of these two files.
$(OUT)/tests/unit/dwarf_release_test.o $(OUT)/src/util/buffer.o: FLAGS_quick += -g
$(OUT)/tests/unit/dwarf_release_test.o: override CFLAGS += -gsplit-dwarf

build/fuzz/tests/fuzz/%_fuzz: build/fuzz/tests/fuzz/%_fuzz.o $(LIBRARY)
	@$(COMPILE) -fsanitize=fuzzer $^ $(LIBS) -o $@

# The loops of the edit distance compare no input worth guessing, and tracing them took half the time.
build/fuzz/src/util/text.o: FLAGS_fuzz += -fno-sanitize-coverage=trace-cmp
# ASan maps and faults in each block of 128 KiB or more anew. Few sums also collide in short inputs.
build/fuzz/src/collect/perfdata/%.o: FLAGS_fuzz += -DSUM_BITS=3 -DWINDOW_BYTES=MAX_RECORD_BYTES

.SECONDARY: $(UNIT_TESTS:=.o) $(FUZZERS:=.o)
-include $(UNIT_TESTS:=.d) $(FUZZERS:=.d)

unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)
workloads: $(WORKLOADS)

# Other files add downloads and modules to test-tools. It is made with one job, since they use apt.
test-programs:
	@$(SUBMAKE) -s all unit-tests workloads
	@$(SUBMAKE) -s VARIANT=asan all unit-tests
	@$(SUBMAKE) -s VARIANT=fuzz fuzzers
	@$(MAKE) --no-print-directory arm64-programs test-tools

# The first two lanes run at the same time, and then the third. Tests that sample this machine would
# see each other's workloads, so none of them belongs in the second lane.
LANE_host := tests/unit tests/e2e -m 'not alone'
LANE_guests := tests/fuzz tests/vm tests/arm64
LANE_alone := tests/unit tests/e2e -m alone
TALLY := build/tally

# Status 5 says that TEST_ARGS chose no test of this lane.
lane-%:
	@MAKEFLAGS= $(PYTEST) $(LANE_$*) --brief --tally=$(TALLY) $(TEST_ARGS) || [ $$? = 5 ]

# `make test BESIDE=lint` gives that target the CPU time which the first two lanes leave.
idle-%:
	@MAKEFLAGS= chrt --idle 0 $(MAKE) -s $*

test: ## install what is missing, then run the unit, end-to-end, fuzz and guest tests
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory test-programs
	@echo "Running two lanes of tests at once. Each prints its results when it ends."
	@: >$(TALLY); status=0; \
	$(MAKE) --no-print-directory -k -j -O lane-host lane-guests $(BESIDE:%=idle-%) || status=1; \
	$(MAKE) --no-print-directory lane-alone || status=1; \
	awk '{ passed += $$1; failed += $$3; skipped += $$5 } \
		END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; \
		      exit !(passed + failed + skipped) }' $(TALLY) && exit $$status

FUZZ_SECONDS ?= 600

fuzz: ## run each fuzz target for FUZZ_SECONDS (600); findings land in build/fuzz
	@$(SUBMAKE) -s VARIANT=fuzz fuzzers
	@FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTEST) -s tests/fuzz $(TEST_ARGS)

C_FILES := $(sort $(shell find bpf include src tests vmlinux -name '*.[ch]'))
# Kernel modules build against kernel headers, which clang-tidy is not given.
TIDIED := $(filter-out %.h $(FOREIGN) $(LEFT_OUT) tests/vm/module/% tests/arm64/%,$(C_FILES))
SCRIPTS := .ci/run $(shell find deploy src tests -name '*.sh' -o -name '*.bash')

lint: ## the rules of structure, clang-format, clang-tidy, shellcheck, flake8, eslint; gcc and clang with warnings as errors
	@deploy/packages.sh check build test
	@$(SUBMAKE) -k lint-all
	@$(SUBMAKE) -k ARCH=arm64 lint-cross

lint-all: lint-text $(TIDIED:%=$(ARCH_OUT)/lint/%.tidy) $(SOURCES:%=build/lint/%.types)

# What only arm64 compiles, or compiles differently.
ARM64_TIDIED = $(wildcard bpf/*.bpf.c tests/arm64/*.c) src/arch/arm64/host.c \
	$(shell grep -l '__x86_64__\|__aarch64__' $(TIDIED))
lint-cross: $(ARM64_TIDIED:%=$(ARCH_OUT)/lint/%.tidy)

lint-text:
	@clang-format --dry-run -Werror $(C_FILES)
	@$(PYTHON) tests/lint/structure.py
	@shellcheck $(SCRIPTS)
	@$(PYTHON) -m flake8 tests deploy
	@NODE_PATH=/usr/share/nodejs eslint --format unix src/format/page

# At its default budget of 225,000 states a function, the analyser alone takes ten minutes.
ANALYZER := -Xclang -analyzer-config -Xclang max-nodes=20000
HEADERS := $(filter %.h,$(C_FILES))

$(ARCH_OUT)/lint/bpf/%.tidy: bpf/% $(HEADERS) .clang-tidy | build-packages
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_LANGUAGE) -Wall -Werror -O2 -g -c $< -o /dev/null
	@clang-tidy --quiet $< -- $(BPF_LANGUAGE) >$@ 2>&1 || { cat $@; exit 1; }

$(ARCH_OUT)/lint/%.tidy: % $(HEADERS) .clang-tidy $(SKELETONS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(ANALYZER) \
		$(SYSROOT:%=--target=$(TRIPLE) --sysroot=%) >$@ 2>&1 || { cat $@; exit 1; }

build/lint/%.types: % $(HEADERS) $(SKELETONS)
	@mkdir -p $(@D)
	@gcc $(LANGUAGE) $(WARNINGS) -Werror -fsyntax-only $<
	@$(CLANG) $(LANGUAGE) $(WARNINGS) -Werror -fsyntax-only $<
	@touch $@

format: ## rewrite the C files in the project's style
	clang-format -i $(C_FILES)
