/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The type and the member that an instruction touches, going by DWARF and the code alone. */
#pragma once

#include "arch/code.h"
#include "symbolize/binary.h"
#include "symbolize/protocol.h"

#define MAX_TYPE_ANSWER 1024

/* What was found out about one binary. */
struct data_types;

/*
 * For TOPIC_DATA_TYPE, TOPIC_DATA_FIELD and TOPIC_LAYOUT. Makes *@cache at the first need. @binary
 * may be NULL. Returns the size of the answer's data, which is in @data, or -errno.
 */
int data_types_answer(struct data_types **cache, struct binary *binary, struct code *code,
		      const struct question *question, struct answer *answer,
		      char data[MAX_TYPE_ANSWER]);
void data_types_free(struct data_types *types);
