/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells what people give us in place of a log. Each answer completes "FILE is ...", or is NULL. */
#pragma once

#include "log/reader.h"

/* By a mark anywhere in @line, which is one of a file's first. */
const char *foreign_guess(struct text_line line);

/* By the magic with which @line starts: sure enough to warn of amid a log. */
const char *foreign_start(struct text_line line);
