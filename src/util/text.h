/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Untrusted bytes as harmless text, and help with misspelt names. */
#pragma once

#include "util/base.h"

enum text_kind {
	TEXT_NAME,    /* two different names never give the same text */
	TEXT_MESSAGE, /* backslashes are left alone, so escaping twice changes nothing */
};

/*
 * Copies @raw to @buf as printable UTF-8 and returns @buf. Bytes that are invalid, or that encode
 * a control or direction-changing character, become \xNN. Text that does not fit is cut between
 * characters.
 */
char *text_escape(const char *raw, enum text_kind kind, char *buf, size_t size);

/* Finds the nearest of several names: set .typed, offer each name, read .best (NULL if none). */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
