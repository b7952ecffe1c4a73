/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells what people give us in place of a log. Each answer completes "FILE is ...", or is NULL. */
#pragma once

#include "log/text_line.h"

#define MAGIC_SPAN 10 /* bzip2's ends last */

/* By a mark anywhere in @line, for a file that turns out to hold no dump. */
const char *foreign_guess(struct text_line line);

/* By a magic number with which @line starts, which is sure enough to warn of amid a log. */
const char *foreign_start(struct text_line line);
