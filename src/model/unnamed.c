// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/unnamed.h"

const struct unnamed_desc unnamed_descs[UNNAMED_CAUSES] = {
	[UNNAMED_NO_SYMBOL] = { "no_symbol", "lacks symbols" },
	[UNNAMED_NO_FILE] = { "no_file", "could not be opened" },
	[UNNAMED_OTHER_BUILD] = { "other_build", "is now another build" },
	[UNNAMED_BAD_FILE] = { "bad_file", "is not a readable ELF file" },
	[UNNAMED_NO_MAP] = { "no_map", "has no perf map" },
	[UNNAMED_NOT_IN_MAP] = { "not_in_map", "has gaps in its perf map" },
	[UNNAMED_NO_MAPPING] = { "no_mapping", "is in no known mapping" },
	[UNNAMED_NO_KALLSYMS] = { "no_kallsyms", "has no matching kallsyms" },
	[UNNAMED_GUEST] = { "guest", "is a guest's code" },
	[UNNAMED_LATE] = { "late", "was not read in time" },
	[UNNAMED_MEMORY] = { "memory", "needs more --max-memory" },
	[UNNAMED_SYMBOLIZER] = { "symbolizer", "stopped the symbolizer" },
};
