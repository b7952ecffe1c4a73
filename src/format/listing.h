/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A listing as text, JSON or CSV. */
#pragma once

#include "view/listing_table.h"

/* One function under one event. */
struct page {
	const struct table *table; /* of the whole event */
	const struct listing *listing;
	const struct table *sheet;
	bool first; /* of the output */
};

/* 0 or -ENOMEM. */
typedef int page_writer(FILE *out, const struct page *page);

/* By the name of a format, in any letter case; NULL is text. */
int page_writer_find(const char *name, page_writer **writer, struct error *err);
