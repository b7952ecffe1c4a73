# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The assembler embeds this file, so -MMD does not see it.
$(OUT)/src/metric/file.o: src/metric/builtin.json
