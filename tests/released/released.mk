# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Included by the top Makefile.

.PHONY: keep-release

keep-release: workloads guests all ## keep the logs and interface of BINARY in tests/released/RELEASE
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests:tests/vm $(PYTHON) -m released.keep $(RELEASE) $(BINARY)
