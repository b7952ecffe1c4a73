# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# `make help` lists the targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

# Downloads live outside build/, so that `make clean` keeps them. Remove them to get newer ones.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/memlens

# `make ARCH=arm64` or ARCH=amd64 builds for another machine, in build/ARCH.
HOST_ARCH := $(if $(filter aarch64,$(shell uname -m)),arm64,amd64)
ARCH := $(HOST_ARCH)
TRIPLE_amd64 := x86_64-linux-gnu
TRIPLE_arm64 := aarch64-linux-gnu
ISA_amd64 := x86
ISA_arm64 := arm64
TRIPLE := $(or $(TRIPLE_$(ARCH)),$(error ARCH must be amd64 or arm64))
ARCH_OUT := build
ifneq ($(ARCH),$(HOST_ARCH))
ARCH_OUT := build/$(ARCH)
SYSROOT := $(abspath $(CACHE))/sysroot-$(ARCH)
override CC := $(CLANG) --target=$(TRIPLE) --sysroot=$(SYSROOT) -fuse-ld=lld -Qunused-arguments
override AR := llvm-ar
endif

# One tree of objects per variant: plain, asan (ASan and UBSan), fuzz, and quick (to compile).
VARIANT ?=
OUT := $(ARCH_OUT)$(VARIANT:%=/%)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_ := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
FLAGS_asan := -O1 $(SANITIZE)
FLAGS_fuzz := -O1 $(SANITIZE) -fsanitize=fuzzer-no-link
FLAGS_quick := -O0 -g0
ifeq ($(VARIANT),fuzz)
override CC := $(CLANG)
endif

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral \
	-Werror=format -Werror=incompatible-pointer-types -Werror=implicit-function-declaration
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Isrc -Iinclude \
	-isystem $(ARCH_OUT)/gen
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(FLAGS_$(VARIANT)) -MMD -MP
LIBS := -Wl,--as-needed,-z,relro,-z,now -lbpf -ldw -lelf -lZydis -ljansson -lmicrohttpd \
	-lncursesw -ltinfo -liberty -lcap -lseccomp -lunistring -lxxhash -lzstd -llzma -ldeflate -lz -lm -pthread
BPF_LANGUAGE := -target bpf -mcpu=v3 -std=gnu11 -Iinclude -Ivmlinux \
	-D__TARGET_ARCH_$(ISA_$(ARCH)) $(SYSROOT:%=--sysroot=%) -idirafter $(SYSROOT)/usr/include/$(TRIPLE)

# Every build decodes every instruction set, but runs only its own.
FOREIGN := $(filter-out src/arch/$(ISA_$(ARCH))/%,$(wildcard src/arch/*/host*.c))
SOURCES := $(filter-out $(FOREIGN),$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(OUT)/%.o)
LIBRARY := $(OUT)/libmemlens.a
SKELETONS := $(patsubst bpf/%.bpf.c,$(ARCH_OUT)/gen/%.skel.h,$(wildcard bpf/*.bpf.c))
TYPE_NAMES := $(ARCH_OUT)/gen/kernel_types.inc
SUBMAKE = $(MAKE) --no-print-directory -j$(JOBS)

.PHONY: all run install clean help build-packages
.DELETE_ON_ERROR:

all: $(OUT)/memlens ## build build/memlens; installs nothing

build-packages:
	@deploy/packages.sh check build $(if $(SYSROOT),cross)

# sysroot.sh returns at once if it has nothing to add.
ifdef SYSROOT
build-packages: sysroot
.PHONY: sysroot
sysroot:
	@deploy/sysroot.sh $(ARCH) $(SYSROOT)
endif

$(ARCH_OUT)/gen/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h include/*.h vmlinux/*.h) | build-packages
	@mkdir -p $(@D)
	$(CLANG) $(BPF_LANGUAGE) -Wall -O2 -g -fdebug-prefix-map=$(CURDIR)=. -c $< -o $@
	llvm-strip -g $@

# The names of the types that the programs know. libbpf ignores what follows "___" in one.
$(TYPE_NAMES): $(SKELETONS:.skel.h=.bpf.o)
	for object in $^; do $(BPFTOOL) btf dump file $$object; done | \
		sed -nE "s/___\w*'/'/; s/^\S+ (STRUCT|UNION|ENUM|TYPEDEF) '(\w+)'.*/\"\2\",/p" | \
		LC_ALL=C sort -u >$@

# Generated code is not ours to lint.
$(SKELETONS): $(ARCH_OUT)/gen/%.skel.h: $(ARCH_OUT)/gen/%.bpf.o | $(TYPE_NAMES)
	{ echo "// NOLINTBEGIN" && $(BPFTOOL) gen skeleton $< name $*_bpf && echo "// NOLINTEND"; } >$@

# -MMD leaves out system headers, and the generated skeletons are included as such.
$(patsubst %,$(OUT)/src/collect/bpf/%.o,program program_load bursts): $(SKELETONS)
$(OUT)/src/collect/bpf/kernel_types.o: $(TYPE_NAMES)

$(OUT)/%.o: %.c | build-packages
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -c $< -o $@

$(LIBRARY): $(filter-out $(OUT)/src/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(OUT)/memlens: $(OUT)/src/main.o $(LIBRARY)
	@echo "  LD $@"
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -o $@

$(ARCH_OUT)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h) | build-packages
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(if $(SYSROOT),-Dnoipa=noinline) -O2 -g \
		-fno-omit-frame-pointer -pthread $< -o $@

run: ## install what is missing, then profile this machine beside two sample workloads
	@deploy/packages.sh install build
	@$(SUBMAKE) -s all build/workloads/loops build/workloads/sessions
	@build/workloads/loops chase 262144 12 & large=$$!; \
	build/workloads/loops loads 16 12 & small=$$!; \
	build/memlens run --interval 3s --duration 9s --top 8; status=$$?; \
	kill $$large $$small 2>/dev/null; exit $$status

install: all ## install the binary, the manual, the dashboard, the alerts and the SQL under DESTDIR and PREFIX
	install -D -m 755 $(OUT)/memlens "$(DESTDIR)$(PREFIX)/bin/memlens"
	install -D -m 644 docs/memlens.1 "$(DESTDIR)$(PREFIX)/share/man/man1/memlens.1"

clean: ## remove build/
	rm -rf build

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16

include $(wildcard src/*/*.mk tests/*.mk tests/*/*.mk deploy/*.mk)
-include $(OBJECTS:.o=.d)
