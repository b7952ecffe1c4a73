/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lines of a file, plain or gzip, in UTF-8 or in UTF-16 with a byte-order mark. */
#pragma once

#include "log/schema.h"
#include "log/text_line.h"
#include "util/input.h"
#include "util/workers.h"

#define MAX_LINE_BYTES (64U << 20) /* without OUR_START */

struct line_reader;

/*
 * How long a line may be that begins with @start. The writer bounds a dump only by its memory, so
 * the reader does the same.
 */
size_t line_limit(struct text_line start);

/* 0 or -ENOMEM. */
int line_reader_new(const struct input_file *input, struct workers *workers,
		    struct line_reader **out);
void line_reader_free(struct line_reader *reader);

/*
 * 1 with a line that lasts until the next call, 0 at the end, or -errno. After -E2BIG, the next
 * call goes on behind the line that was too long. -EFBIG says that no end of it could be found.
 */
int line_reader_next(struct line_reader *reader, struct text_line *line);

bool line_reader_met_damage(const struct line_reader *reader);
