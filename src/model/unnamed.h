/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Code that has no name: why, and what it would take to name it later. */
#pragma once

#include "model/sideband.h"

enum unnamed_cause {
	UNNAMED_NO_SYMBOL,
	UNNAMED_NO_FILE,
	UNNAMED_OTHER_BUILD,
	UNNAMED_BAD_FILE,
	UNNAMED_NO_MAP,
	UNNAMED_NOT_IN_MAP,
	UNNAMED_NO_MAPPING,
	UNNAMED_NO_KALLSYMS,
	UNNAMED_GUEST,
	UNNAMED_LATE,
	UNNAMED_MEMORY,
	UNNAMED_SYMBOLIZER,
	UNNAMED_CAUSES
};

struct unnamed_desc {
	const char *name; /* in JSON */
	const char *text; /* follows the name of an object */
};

extern const struct unnamed_desc unnamed_descs[UNNAMED_CAUSES];

/* One place in a sample, or in its stack. */
struct unnamed_code {
	const struct text *dso;
	const char *path; /* raw; empty if there is no file */
	uint8_t build_id[MAX_BUILD_ID];
	uint8_t build_id_size;
	bool by_file_offset; /* rather than by an address in the file's segments */
	bool is_shown;	     /* some key reads DSO+0xADDRESS */
	bool is_sampled;     /* the sample counts as unnamed for this */
	enum unnamed_cause cause;
	uint64_t address;
};
