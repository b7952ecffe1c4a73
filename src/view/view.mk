# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The test makes each allocation fail in turn.
$(OUT)/tests/unit/table_test: LDFLAGS += $(foreach name,malloc calloc reallocarray strndup,-Wl,--wrap=$(name))
