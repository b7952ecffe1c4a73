// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/foreign.h"

struct mark {
	const char *bytes, *text;
};

static const struct mark text_marks[] = {
	{ "# Overhead", "a table for people to read; write logs with --format json" },
	{ "source timer, event ", "a text log, which cannot be read back; log with --format json" },
	{ ",samples,", "CSV, which cannot be read back; log with --format json" },
	{ NULL },
};

static const struct mark magics[] = {
	{ "PERFILE2",
	  "a packed or altered perf.data; unpack it, or copy it in binary mode, and name it apart" },
	{ "\x1f\x8b\x08", "gzip amid text; name each file, or join them with zcat -f" },
	{ "\xff\xfe{", "UTF-16 amid UTF-8; name each file" },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd; pipe it in: zstdcat FILE | memlens report -" },
	{ "\3757zXZ", "compressed with xz; pipe it in: xzcat FILE | memlens report -" },
	{ "1AY&SY", "compressed with bzip2; pipe it in: bzcat FILE | memlens report -" },
	{ NULL },
};

static const char *find_mark(const struct mark *mark, struct text_line line)
{
	while (mark->bytes && !line_find(line, mark->bytes))
		mark++;
	return mark->text;
}

const char *foreign_guess(struct text_line line)
{
	return find_mark(text_marks, line) ?: find_mark(magics, line);
}

const char *foreign_start(struct text_line line)
{
	return find_mark(magics, (struct text_line){ line.text, MIN(line.size, MAGIC_SPAN) });
}
