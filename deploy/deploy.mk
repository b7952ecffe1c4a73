# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The container image and the Debian package. Included by the top Makefile.

IMAGE ?= localhost/memlens:$(VERSION)
BUILDER ?= $(firstword $(shell command -v buildah podman docker) buildah)

.PHONY: image deb

image: ## build the container image IMAGE with buildah, podman or docker, from the Debian 12 image BASE
	$(BUILDER) build $(BASE:%=--build-arg BASE=%) -f deploy/Containerfile -t $(IMAGE) .

deb: ## build build/memlens_VERSION_amd64.deb
	@deploy/packages.sh check build deb
	@rm -rf build/deb
	@$(SUBMAKE) -s install DESTDIR=build/deb PREFIX=/usr
	@deploy/deb/build.sh $(VERSION) build/deb build
