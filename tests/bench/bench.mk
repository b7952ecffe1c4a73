# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
.PHONY: bench compare-types incident picture

build/tests/bench/big_host: build/tests/bench/big_host.o $(LIBRARY)
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -o $@

build/tests/bench/decoding: build/tests/bench/decoding.o $(LIBRARY)
	@$(COMPILE) $(LDFLAGS) $^ $(LIBS) -o $@ \
		-Wl,--wrap=opcode_cache_length,--wrap=opcode_cache_effect,--wrap=readahead_read

-include $(wildcard build/tests/bench/*.d)

bench: ## compare with perf on a quiet machine; BENCH_ARGS=--help lists the parts
	@deploy/packages.sh install build test
	@$(SUBMAKE) -s all workloads build/tests/bench/big_host build/tests/bench/decoding
	@PYTHONPATH=tests $(PYTHON) -B tests/bench/bench.py $(BENCH_ARGS)

compare-types: all ## compare data_type with that of the perf in PERF; BENCH_ARGS names the programs
	@PYTHONPATH=tests $(PYTHON) -B tests/bench/data_types.py $(BENCH_ARGS)

picture: all workloads ## make docs/page.png, the picture in the README, anew
	@deploy/packages.sh install build test
	@PYTHONPATH=tests $(PYTHON) -B tests/bench/picture.py docs/page.png

incident: all build/workloads/services ## stage the incident of docs/incident.md, in 7 minutes
	@rm -rf build/incident
	@PYTHONPATH=tests $(PYTHON) -B tests/bench/incident.py build/incident/logs $(BENCH_ARGS)
