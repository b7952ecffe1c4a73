# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The long run. Included by the top Makefile.

SOAK_MINUTES ?= 30

.PHONY: soak

soak: ## run under churn for SOAK_MINUTES (30); check that memory is flat and counts are true
	@deploy/packages.sh install build test
	@$(SUBMAKE) -s all $(addprefix build/workloads/,paced_faults burden loops)
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests $(PYTHON) tests/soak/soak.py $(SOAK_MINUTES)
