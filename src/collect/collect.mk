# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

# These set a sample field by field and copy it at once. A vector load of fields that were just
# stored apart waits until they have reached the cache.
$(OUT)/src/collect/perfdata/%.o $(OUT)/src/collect/spe/%.o: override CFLAGS += -fno-tree-slp-vectorize
