# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The arm64 guests' programs, kernels and modules. Included by the top Makefile.

FLAVOUR_arm64-6.1 := cloud-arm64
FLAVOUR_arm64-6.12 := 6.12-cloud-arm64
FLAVOUR_arm64-6.12-16k := 6.12-arm64-16k
ARM64_KERNELS := 6.1 6.12 6.12-16k
ARM64_MODULES := $(wildcard tests/arm64/modules/*.c)

.PHONY: arm64-programs arm64-guests test-arm64

arm64-programs:
	@$(SUBMAKE) -s ARCH=arm64 VARIANT=quick all unit-tests workloads

# Each .c file is a module. The headers were configured for gcc, which cannot cross-build here.
build/vm/arm64-%/modules.order: $(wildcard tests/arm64/modules/*) $(CACHE)/kernel-arm64-%/vmlinuz
	@echo "  KO $(@D)"
	@mkdir -p $(@D)
	@cp tests/arm64/modules/* $(@D)
	@ln -sf $(abspath $(CACHE))/kernel-arm64-$*/vmlinuz $(@D)
	@echo 'obj-m := $(notdir $(ARM64_MODULES:.c=.o))' >$(@D)/Kbuild
	@env -i PATH="$$PATH" make -s -C $(CACHE)/kernel-arm64-$*/headers M=$(abspath $(@D)) \
		LLVM=1 CC=$(CLANG) CONFIG_CC_IS_GCC= CONFIG_CC_IS_CLANG=y \
		CONFIG_CC_IMPLICIT_FALLTHROUGH= CONFIG_DEBUG_INFO_BTF_MODULES= \
		CONFIG_INIT_STACK_ALL_ZERO= KCFLAGS=-Wno-unknown-warning-option modules
	@touch $@

arm64-guests: arm64-programs $(ARM64_KERNELS:%=build/vm/arm64-%/modules.order)

test-arm64: ## install what is missing, then run all the tests of arm64 under emulation
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory all arm64-guests
	@$(PYTEST) tests/arm64 $(TEST_ARGS)
