# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The check to run before each commit. Included by the top Makefile.

# What differs from this commit counts as changed. Without git's history, nothing does.
SINCE ?= $(shell git merge-base HEAD '@{upstream}' 2>/dev/null || \
	git merge-base HEAD main 2>/dev/null || echo HEAD)
CHANGED = $(shell git diff --name-only --relative $(SINCE) -- 2>/dev/null; \
	git ls-files --others --exclude-standard 2>/dev/null)
# A header is linted through the C file of its name, and those of BPF through every BPF program.
changed_c = $(filter $(1:.h=.c) $(if $(filter bpf/% include/% vmlinux/%,$(1)),bpf/%),$(TIDIED))

QUICK_TESTS := tests/unit \
	$(patsubst %,tests/e2e/test_%.py,annotate cli diff metrics released views)

.PHONY: check check-lint

check: ## lint what has changed since SINCE (where you left main), and run the quick tests
	@deploy/packages.sh check build test
	@git rev-parse --quiet --verify '$(SINCE)^{commit}' >/dev/null 2>&1 || \
		echo "git knows no commit $(SINCE), so clang-tidy is left out; make lint needs none" >&2
	@$(SUBMAKE) -s -k all unit-tests workloads check-lint
	@$(PYTEST) $(QUICK_TESTS) -k 'not asan and not make_run' $(TEST_ARGS)

check-lint: lint-text
	@$(MAKE) --no-print-directory $(SKELETONS) $(foreach file,$(call changed_c,$(CHANGED)), \
		build/lint/$(file).tidy $(if $(filter src/%,$(file)),build/lint/$(file).types))
