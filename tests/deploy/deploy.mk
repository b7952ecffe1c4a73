# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The deployment tests, too heavy for every run. Included by the top Makefile.

DEBIAN_TREE = $(CACHE)/debian-12
# Debian has no kube-apiserver, and its Prometheus knows no Kubernetes.
KUBERNETES ?= $(CACHE)/kubernetes
SQL_ENGINES ?= $(CACHE)/sql

.PHONY: test-deploy deploy-downloads

deploy-downloads:
	@mkdir -p $(CACHE)
	@[ -e $(KUBERNETES)/bin/kube-apiserver ] || { \
		command -v micromamba >/dev/null || { \
			echo "Install micromamba, or set KUBERNETES to a prefix whose bin/ has" \
				"kube-apiserver, kubectl, etcd, docker-compose and prometheus" >&2; exit 1; }; \
		micromamba create -q -y -p $(KUBERNETES) -c conda-forge \
			kubernetes-server kubernetes-client etcd docker-compose prometheus; }
	@[ -e $(SQL_ENGINES)/bin/spark-sql ] || \
		micromamba create -q -y -p $(SQL_ENGINES) -c conda-forge duckdb-cli pyspark openjdk=17
	@[ -e $(DEBIAN_TREE) ] || { \
		rm -rf --one-file-system $(DEBIAN_TREE).new && \
		debootstrap --variant=minbase bookworm $(DEBIAN_TREE).new >/dev/null && \
		rm $(DEBIAN_TREE).new/var/cache/apt/archives/*.deb && \
		mv $(DEBIAN_TREE).new $(DEBIAN_TREE); }

test-deploy: ## as root: try the image, the package, the unit, the manifests, the dashboard and the SQL for real
	@deploy/packages.sh install build test deb deploy
	@$(SUBMAKE) -s all workloads guests build/prometheus/promtool deploy-downloads
	@$(MAKE) --no-print-directory deb
	@DEBIAN_TREE=$(abspath $(DEBIAN_TREE)) SQL_ENGINES=$(abspath $(SQL_ENGINES)) \
		PATH="$(abspath $(KUBERNETES))/bin:$$PATH" $(PYTEST) tests/deploy $(TEST_ARGS)
