# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# `make help` lists the targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

# One tree of objects per variant: build, build/asan (ASan and UBSan) and build/fuzz.
VARIANT ?=
OUT := build$(VARIANT:%=/%)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_ := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
FLAGS_asan := -O1 $(SANITIZE)
FLAGS_fuzz := -O1 $(SANITIZE) -fsanitize=fuzzer-no-link
ifeq ($(VARIANT),fuzz)
override CC := $(CLANG)
endif

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral \
	-Werror=format -Werror=incompatible-pointer-types
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Isrc -Iinclude -isystem build/gen
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(FLAGS_$(VARIANT)) -MMD -MP
LIBS := -Wl,--as-needed,-z,relro,-z,now -lbpf -ldw -lelf -lZydis -ljansson -lmicrohttpd \
	-lncursesw -ltinfo -liberty -lcap -lseccomp -lunistring -lxxhash -lzstd -llzma -lz -lm -pthread
BPF_LANGUAGE := -target bpf -mcpu=v3 -std=gnu11 -Iinclude -Ivmlinux \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu

SOURCES := $(sort $(shell find src -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(OUT)/%.o)
LIBRARY := $(OUT)/libmemlens.a
SKELETONS := $(patsubst bpf/%.bpf.c,build/gen/%.skel.h,$(wildcard bpf/*.bpf.c))
SUBMAKE = $(MAKE) --no-print-directory -j$(JOBS)

.PHONY: all run install clean help build-packages
.DELETE_ON_ERROR:

all: $(OUT)/memlens ## build build/memlens; installs nothing

build-packages:
	@deploy/packages.sh check build

build/gen/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h include/*.h vmlinux/*.h) | build-packages
	@mkdir -p $(@D)
	$(CLANG) $(BPF_LANGUAGE) -Wall -O2 -g -fdebug-prefix-map=$(CURDIR)=. -c $< -o $@
	llvm-strip -g $@

# Generated code is not ours to lint.
$(SKELETONS): build/gen/%.skel.h: build/gen/%.bpf.o
	{ echo "// NOLINTBEGIN" && $(BPFTOOL) gen skeleton $< name $*_bpf && echo "// NOLINTEND"; } >$@

# -MMD leaves out system headers, and the generated skeletons are included as such.
$(OUT)/src/collect/bpf/program.o $(OUT)/src/collect/bpf/bursts.o: $(SKELETONS)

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

build/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h) | build-packages
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -fno-omit-frame-pointer -pthread $< -o $@

run: ## install what is missing, then profile this machine beside two sample workloads
	@deploy/packages.sh install build
	@$(SUBMAKE) -s all build/workloads/loops
	@build/workloads/loops chase 262144 12 & large=$$!; \
	build/workloads/loops loads 16 12 & small=$$!; \
	build/memlens run --interval 3s --duration 9s --top 8; status=$$?; \
	kill $$large $$small 2>/dev/null; exit $$status

install: all ## install the binary and the man page under DESTDIR and PREFIX
	install -D -m 755 build/memlens "$(DESTDIR)$(PREFIX)/bin/memlens"
	install -D -m 644 docs/memlens.1 "$(DESTDIR)$(PREFIX)/share/man/man1/memlens.1"

clean: ## remove build/
	rm -rf build

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16

include $(wildcard src/*/*.mk tests/*.mk tests/*/*.mk deploy/*.mk)
-include $(OBJECTS:.o=.d)
