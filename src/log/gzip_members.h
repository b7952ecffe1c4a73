/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Unpacks whole gzip members ahead of their reader, on all CPUs. */
#pragma once

#include "util/buffer.h"
#include "util/workers.h"

struct members;

int members_new(struct workers *workers, struct members **out);
void members_free(struct members *members);

bool members_have_room(const struct members *members);

/* @bytes, which are copied, may be one member. @offset is theirs in the file, and ascends. */
void members_add(struct members *members, uint64_t offset, const char *bytes, size_t size);

/*
 * The text of the member at @offset, which lasts until the next call, and in *@size how much of
 * the file it took. NULL if none was added there, or it is damaged or too large for this way.
 */
const struct buffer *members_take(struct members *members, uint64_t offset, size_t *size);
