# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The test guests' kernels and module. Included by the top Makefile.

FLAVOUR_6.1 := cloud-amd64
FLAVOUR_6.12 := 6.12-cloud-amd64
GUEST_KERNELS := 6.1 6.12

.PHONY: guests test-guests
.PRECIOUS: $(CACHE)/kernel-%/vmlinuz

$(CACHE)/kernel-%/vmlinuz:
	@tests/vm/fetch-kernel.sh $(FLAVOUR_$*) $(abspath $(@D))

# Kbuild writes beside the sources, and must not inherit this build's compiler or flags.
build/vm/%/testpmu.ko: $(wildcard tests/vm/module/*) $(CACHE)/kernel-%/vmlinuz
	@echo "  KO $@"
	@mkdir -p $(@D)
	@cp tests/vm/module/* $(@D)
	@ln -sf $(addprefix $(abspath $(CACHE))/kernel-$*/,vmlinuz overlay.ko fuse.ko) $(@D)
	@env -i PATH="$$PATH" make -s -C $(CACHE)/kernel-$*/headers M=$(abspath $(@D)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules

build/tests/vm/probe_mapping: build/tests/vm/probe_mapping.o $(LIBRARY)
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -o $@

-include $(wildcard build/tests/vm/*.d)

guests: $(GUEST_KERNELS:%=build/vm/%/testpmu.ko) build/tests/vm/probe_mapping \
	$(addprefix build/workloads/,accesses patterns placed touch_pages lifecycle stalling_fs)
test-tools: $(if $(filter amd64,$(HOST_ARCH)),guests)

test-guests: ## run the x86-64 guest tests on both kernels, where make test takes one
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory test-programs
	@$(PYTEST) tests/vm $(TEST_ARGS)
