# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The files that are installed beside the binary, the container image and the Debian package.
# Included by the top Makefile.

IMAGE ?= localhost/memlens:$(VERSION)
BUILDER ?= $(firstword $(shell command -v buildah podman docker) buildah)

SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: image deb install-share uninstall

install: install-share

install-share:
	install -D -m 644 -t "$(SHARE)/doc/memlens" README.md
	install -D -m 644 -t "$(SHARE)/doc/memlens/docs" $(wildcard docs/*.md docs/*.png)
	$(foreach folder,grafana prometheus sql,\
		install -D -m 644 -t "$(SHARE)/memlens/$(folder)" deploy/$(folder)/* &&) true

uninstall: ## remove what make install put under DESTDIR and PREFIX
	rm -f "$(DESTDIR)$(PREFIX)/bin/memlens" "$(SHARE)/man/man1/memlens.1"
	rm -rf "$(SHARE)/doc/memlens" "$(SHARE)/memlens"

image: ## build the container image IMAGE with buildah, podman or docker, from the Debian 12 image BASE
	$(BUILDER) build $(BASE:%=--build-arg BASE=%) -f deploy/Containerfile -t $(IMAGE) .

deb: ## build build/memlens_VERSION_amd64.deb
	@deploy/packages.sh check build deb
	@rm -rf build/deb
	@$(SUBMAKE) -s install DESTDIR=build/deb PREFIX=/usr
	@deploy/deb/build.sh $(VERSION) build/deb build
