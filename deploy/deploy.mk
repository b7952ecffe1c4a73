# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The files that are installed beside the binary, the container image and the Debian package.
# Included by the top Makefile.

IMAGE ?= localhost/memlens:$(VERSION)
BUILDER ?= $(firstword $(shell command -v buildah podman docker) buildah)

SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: image image-root deb install-share uninstall

install: install-share

install-share:
	install -D -m 644 -t "$(SHARE)/doc/memlens" README.md
	install -D -m 644 -t "$(SHARE)/doc/memlens/docs" $(wildcard docs/*.md docs/*.png)
	$(foreach folder,grafana prometheus sql,\
		install -D -m 644 -t "$(SHARE)/memlens/$(folder)" deploy/$(folder)/* &&) true

uninstall: ## remove what make install put under DESTDIR and PREFIX
	rm -f "$(DESTDIR)$(PREFIX)/bin/memlens" "$(SHARE)/man/man1/memlens.1"
	rm -rf "$(SHARE)/doc/memlens" "$(SHARE)/memlens"

image: ## build the container image IMAGE for ARCH with buildah, podman or docker, from the Debian 12 image BASE
	$(BUILDER) build $(BASE:%=--build-arg BASE=%) --build-arg ARCH=$(ARCH) \
		-f deploy/Containerfile -t $(IMAGE) .

image-root: all
	@deploy/container/stage.sh $(OUT)/memlens $(DESTDIR) $(SYSROOT)

deb: ## build build/memlens_VERSION_ARCH.deb
	@deploy/packages.sh check build deb
	@rm -rf $(ARCH_OUT)/deb
	@$(SUBMAKE) -s install DESTDIR=$(ARCH_OUT)/deb PREFIX=/usr
	@deploy/deb/build.sh $(VERSION) $(ARCH_OUT)/deb build $(ARCH) $(SYSROOT)
