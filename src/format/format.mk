# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# An empty format is how an empty field is written.
$(OUT)/src/format/csv.o build/lint/src/format/csv.c.types: WARNINGS += -Wno-format-zero-length
