# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
.PHONY: bench

build/tests/bench/big_host: build/tests/bench/big_host.o $(LIBRARY)
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -o $@

-include build/tests/bench/big_host.d

bench: ## compare with perf on a quiet machine; BENCH_ARGS=--help lists the parts
	@deploy/packages.sh install build test
	@$(SUBMAKE) -s all workloads build/tests/bench/big_host
	@PYTHONPATH=tests $(PYTHON) -B tests/bench/bench.py $(BENCH_ARGS)
