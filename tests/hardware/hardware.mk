# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Included by the top Makefile.

.PHONY: test-hardware

test-hardware: ## as root: check this machine's own PMU on loops with known answers
	@deploy/packages.sh install build hardware
	@$(SUBMAKE) -s all build/workloads/footprints
	@PYTHONPATH=tests $(PYTHON) -B tests/hardware/plausibility.py
