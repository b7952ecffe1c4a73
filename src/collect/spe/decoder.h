/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Cuts the packets of Arm's Statistical Profiling Extension into records, one for each sample. */
#pragma once

#include "util/base.h"

#define SPE_LONGEST_PACKET 10

/* The packets that a record may lack. */
enum spe_field {
	SPE_HAS_IP = BIT(0),
	SPE_HAS_ACCESS = BIT(1), /* it is a load or a store, which .operation describes */
	SPE_HAS_SOURCE = BIT(2),
	SPE_HAS_THREAD = BIT(3),
	SPE_HAS_TICKS = BIT(4),
};

/* What a record lacks is 0. */
struct spe_record {
	uint64_t ip, address; /* as the kernel spells them: without tag or exception level */
	uint64_t ticks;	      /* of the generic timer */
	uint32_t events;
	int32_t tid;	  /* in the initial PID namespace */
	uint16_t latency; /* cycles from dispatch to completion */
	uint16_t source;  /* each CPU family has its own codes */
	uint8_t operation;
	uint8_t has; /* enum spe_field */
	bool kernel;
};

/* All zero is ready for data that starts at offset 0. */
struct spe_decoder {
	uint64_t offset;  /* in the AUX buffer, which alignment packets refer to */
	uint64_t damaged; /* records dropped so far */
	struct spe_record record;
	bool begun, spoilt;
	size_t to_skip;
	uint8_t cut[SPE_LONGEST_PACKET]; /* the start of a packet that the last piece ended in */
	size_t cut_size;
};

/*
 * Takes untrusted bytes from *@at up to the end of the next sound record, which lasts until the
 * next call. Returns NULL at @end, which may be anywhere: the next piece goes on from there.
 */
const struct spe_record *spe_decode(struct spe_decoder *decoder, const uint8_t **at,
				    const uint8_t *end);

/* Says that no piece follows. Returns how many records were damaged, and starts afresh. */
uint64_t spe_decoder_finish(struct spe_decoder *decoder);
