# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The arm64 guests' programs, kernels and modules. Included by the top Makefile.

FLAVOUR_arm64-6.1 := cloud-arm64
FLAVOUR_arm64-6.12 := 6.12-cloud-arm64
FLAVOUR_arm64-6.12-16k := 6.12-arm64-16k
ARM64_KERNELS := 6.1 6.12 6.12-16k 6.1-64k
ARM64_MODULES := $(wildcard tests/arm64/modules/*.c)

GUEST := $(ARCH_OUT)/guest
GUEST_PROGRAMS := $(addprefix $(GUEST)/,frames-omit frames-keep frames-signed spin-a spin-b \
	spin-a.so spin-b.so types chase probe_exclusive)

.PHONY: arm64-programs guest-programs arm64-guests test-arm64

guest-programs: $(GUEST_PROGRAMS)

FRAMES_omit := -fomit-frame-pointer
FRAMES_keep := -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -g0
FRAMES_signed := -fomit-frame-pointer -mbranch-protection=pac-ret+leaf
define guest_program
@mkdir -p $(@D)
@$(CC) -D_GNU_SOURCE -Dnoipa=noinline -O2 -g -w -pthread $(1) $< -o $@
endef

$(GUEST)/frames-%: tests/e2e/programs/frames.c | build-packages
	$(call guest_program,-fno-optimize-sibling-calls $(FRAMES_$*))
$(GUEST)/spin-%.so: tests/workloads/lifecycle.c | build-packages
	$(call guest_program,-DSPIN=spin_$* -shared -fPIC)
$(GUEST)/spin-%: tests/workloads/lifecycle.c | build-packages
	$(call guest_program,-DSPIN=spin_$* -no-pie)
$(GUEST)/types: tests/e2e/programs/types.c | build-packages
	$(call guest_program)
$(GUEST)/chase: tests/arm64/chase.c | build-packages
	$(call guest_program)
$(GUEST)/probe_exclusive: $(OUT)/tests/arm64/probe_exclusive.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -o $@

-include $(wildcard $(OUT)/tests/arm64/*.d)

arm64-programs:
	@$(SUBMAKE) -s ARCH=arm64 VARIANT=quick all unit-tests workloads guest-programs

# Debian packages no kernel with 64 KiB pages.
$(CACHE)/kernel-arm64-6.1-64k/vmlinuz:
	@tests/arm64/build-kernel.sh tests/arm64/64k.config $(abspath $(@D))

# Each .c file is a module. Debian's headers were configured for gcc, which cannot cross-build here.
build/vm/arm64-%/modules.order: $(wildcard tests/arm64/modules/*) $(CACHE)/kernel-arm64-%/vmlinuz
	@echo "  KO $(@D)"
	@mkdir -p $(@D)
	@cp tests/arm64/modules/* $(@D)
	@ln -sf $(abspath $(CACHE))/kernel-arm64-$*/vmlinuz $(@D)
	@echo 'obj-m := $(notdir $(ARM64_MODULES:.c=.o))' >$(@D)/Kbuild
	@env -i PATH="$$PATH" make -s -C $(CACHE)/kernel-arm64-$*/headers M=$(abspath $(@D)) \
		ARCH=arm64 LLVM=1 CC=$(CLANG) CONFIG_CC_IS_GCC= CONFIG_CC_IS_CLANG=y \
		CONFIG_CC_IMPLICIT_FALLTHROUGH= CONFIG_DEBUG_INFO_BTF_MODULES= \
		CONFIG_INIT_STACK_ALL_ZERO= KCFLAGS=-Wno-unknown-warning-option modules
	@touch $@

# `make test` boots the first kernel alone.
test-tools: build/vm/arm64-6.1/modules.order

arm64-guests: arm64-programs $(ARM64_KERNELS:%=build/vm/arm64-%/modules.order)

test-arm64: ## install what is missing, then run all the tests of arm64 under emulation
	@deploy/packages.sh install build test deb kernel
	@$(MAKE) --no-print-directory all arm64-guests
	@$(PYTEST) tests/arm64 $(TEST_ARGS)
