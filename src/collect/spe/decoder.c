// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/decoder.h"

#include <string.h>

/* A header with a payload has the log2 of its size in bits 5:4. */
enum header {
	HEADER_PADDING = 0x00,
	HEADER_END = 0x01,
	HEADER_PREFIX = 0x20, /* to 0x23: two more bits of the index, or an alignment packet */
	HEADER_FIRST_WITH_PAYLOAD = 0x40,
	HEADER_OTHER_OPERATION = 0x48,
	HEADER_ACCESS = 0x49,
	HEADER_BRANCH = 0x4a,
	HEADER_CONTEXT_EL1 = 0x64,
	HEADER_CONTEXT_EL2 = 0x65,
	HEADER_TIMESTAMP = 0x71,
	HEADER_COUNTER = 0x98, /* plus an index up to 7; 0 is the total latency */
	HEADER_ADDRESS = 0xb0, /* likewise; 0 is the instruction */
	HEADER_DATA_ADDRESS = 0xb2,
	/* These two come in every size. */
	HEADER_EVENTS = 0x42,
	HEADER_SOURCE = 0x43,
};

#define PREFIX_BITS 0x03
#define INDEX_BITS 0x07
#define SIZE_BITS 0x30
#define TOP_BYTE (0xffULL << 56)
#define KERNEL_ADDRESS_BITS (0xfULL << 52)

static const uint8_t usual_order[] = {
	HEADER_ADDRESS,	      HEADER_CONTEXT_EL1,   HEADER_CONTEXT_EL2, HEADER_ACCESS,
	HEADER_EVENTS | 0x10, HEADER_EVENTS | 0x20, HEADER_COUNTER + 1, HEADER_COUNTER,
	HEADER_DATA_ADDRESS,  HEADER_COUNTER + 2,   HEADER_SOURCE,	HEADER_SOURCE | 0x10,
	HEADER_TIMESTAMP
};

static bool is_prefix(uint8_t header)
{
	return (header & ~PREFIX_BITS) == HEADER_PREFIX;
}

static bool is_indexed(uint8_t header)
{
	return (header & ~INDEX_BITS) == HEADER_COUNTER || (header & ~INDEX_BITS) == HEADER_ADDRESS;
}

static size_t payload_size(uint8_t header)
{
	return 1U << ((header & SIZE_BITS) >> 4);
}

/* Or as much of it as the first @size bytes tell. A prefix that adds no bits counts as padding. */
static size_t packet_size(const uint8_t *packet, size_t size)
{
	if (!is_prefix(packet[0]))
		return packet[0] < HEADER_FIRST_WITH_PAYLOAD ? 1 : 1 + payload_size(packet[0]);
	if (size < 2)
		return 2;
	return is_indexed(packet[1]) && packet[0] != HEADER_PREFIX ? 2 + payload_size(packet[1]) :
								     1;
}

/* Reads a whole word, whatever the size. */
static uint64_t read_payload(const uint8_t *header, size_t size)
{
	uint64_t word;

	memcpy(&word, header + 1, sizeof(word));
	return word & UINT64_MAX >> (64 - 8 * size);
}

static uint64_t untagged(uint64_t address)
{
	return (address & KERNEL_ADDRESS_BITS) == KERNEL_ADDRESS_BITS ? address | TOP_BYTE :
									address & ~TOP_BYTE;
}

static inline void set_ip(struct spe_decoder *decoder, uint64_t payload)
{
	struct spe_record *record = &decoder->record;
	unsigned int exception_level = payload >> 61 & 3;

	/* The record before it has lost its end, and no one can tell where that was. */
	if (record->has & SPE_HAS_IP) {
		decoder->damaged++;
		decoder->spoilt = true;
	}
	record->has |= SPE_HAS_IP;
	record->kernel = exception_level == 1 || exception_level == 2;
	record->ip = record->kernel ? payload | TOP_BYTE : payload & ~TOP_BYTE;
}

/* Packets that say nothing of use, and those that the architecture does not define. */
static size_t skip_packet(struct spe_decoder *decoder, const uint8_t *packet, uint64_t offset)
{
	uint8_t header = packet[0];

	if (is_prefix(header) && packet[1] == HEADER_PADDING) {
		decoder->to_skip = -(offset + 1) % (2U << (header & PREFIX_BITS));
		return 1;
	}
	decoder->begun = true;
	decoder->spoilt |= !is_indexed(packet[is_prefix(header)]) &&
			   header != HEADER_OTHER_OPERATION && header != HEADER_BRANCH;
	return packet_size(packet, SPE_LONGEST_PACKET);
}

/*
 * Takes a whole packet and returns its size. Most cases have a constant size, so that the CPU can
 * guess where the next packet is before it has read this header.
 */
static inline __attribute__((always_inline)) size_t take_packet(struct spe_decoder *decoder,
								uint8_t header,
								const uint8_t *packet,
								uint64_t offset, bool *ended)
{
	struct spe_record *record = &decoder->record;
	size_t size;

	switch (header) {
	case HEADER_PADDING:
		return 1;
	case HEADER_END:
		*ended = decoder->begun;
		return 1;
	case HEADER_TIMESTAMP:
		record->ticks = read_payload(packet, size = 8);
		record->has |= SPE_HAS_TICKS;
		*ended = true;
		break;
	case HEADER_ADDRESS:
		set_ip(decoder, read_payload(packet, size = 8));
		break;
	case HEADER_DATA_ADDRESS:
		record->address = untagged(read_payload(packet, size = 8));
		break;
	case HEADER_COUNTER:
		record->latency = read_payload(packet, size = 2);
		break;
	case HEADER_COUNTER + 1 ... HEADER_COUNTER + INDEX_BITS:
		size = 2;
		break;
	case HEADER_ACCESS:
		record->operation = read_payload(packet, size = 1);
		record->has |= SPE_HAS_ACCESS;
		break;
	case HEADER_CONTEXT_EL1:
	case HEADER_CONTEXT_EL2:
		record->tid = (int32_t)read_payload(packet, size = 4);
		record->has |= SPE_HAS_THREAD;
		break;
	case HEADER_EVENTS:
	case HEADER_EVENTS | 0x10:
	case HEADER_EVENTS | 0x20:
	case HEADER_EVENTS | 0x30:
		size = payload_size(header);
		record->events = read_payload(packet, size);
		break;
	case HEADER_SOURCE:
	case HEADER_SOURCE | 0x10:
	case HEADER_SOURCE | 0x20:
	case HEADER_SOURCE | 0x30:
		size = payload_size(header);
		record->source = MIN(read_payload(packet, size), UINT16_MAX);
		record->has |= SPE_HAS_SOURCE;
		break;
	default:
		return skip_packet(decoder, packet, offset);
	}
	decoder->begun = true;
	return 1 + size;
}

/* Near the end of a piece, packets are gathered in .cut. Returns whether one ended a record. */
static bool take_slowly(struct spe_decoder *decoder, const uint8_t **at)
{
	bool ended = false;
	size_t size;

	decoder->cut[decoder->cut_size++] = *(*at)++;
	size = packet_size(decoder->cut, decoder->cut_size);
	if (size > decoder->cut_size)
		return false;
	/* A prefix that stands alone shows that only in the next packet's header. */
	*at -= decoder->cut_size - size;
	decoder->cut_size = 0;
	decoder->offset +=
		take_packet(decoder, decoder->cut[0], decoder->cut, decoder->offset, &ended);
	return ended;
}

/* The same for packets that lie whole before @end, up to a record's end or bytes to skip. */
static bool take_quickly(struct spe_decoder *decoder, const uint8_t **at, const uint8_t *end)
{
	const uint8_t *start = *at;
	size_t done = 0, last = end - start - SPE_LONGEST_PACKET;
	uint64_t offset = decoder->offset;
	bool ended = false;

	/* Unrolled, each step is one case of the switch. Any other order is only slower. */
	if (last >= sizeof(usual_order) * SPE_LONGEST_PACKET) {
#pragma GCC unroll 16
		for (size_t i = 0; i < sizeof(usual_order); i++)
			if (start[done] == usual_order[i])
				done += take_packet(decoder, usual_order[i], start + done,
						    offset + done, &ended);
	}
	while (done <= last && !ended && !decoder->to_skip)
		done += take_packet(decoder, start[done], start + done, offset + done, &ended);
	decoder->offset += done;
	*at += done;
	return ended;
}

static bool end_record(struct spe_decoder *decoder)
{
	bool sound = !decoder->spoilt && (decoder->record.has & SPE_HAS_IP);

	decoder->begun = decoder->spoilt = false;
	decoder->damaged += !sound;
	return sound;
}

const struct spe_record *spe_decode(struct spe_decoder *decoder, const uint8_t **at,
				    const uint8_t *end)
{
	while (*at < end) {
		size_t skipped = MIN(decoder->to_skip, (size_t)(end - *at));
		bool ended = false;

		if (!decoder->begun)
			decoder->record = (struct spe_record){ 0 };
		decoder->to_skip -= skipped;
		decoder->offset += skipped;
		*at += skipped;
		if (!decoder->cut_size && end - *at >= SPE_LONGEST_PACKET)
			ended = take_quickly(decoder, at, end);
		else if (*at < end)
			ended = take_slowly(decoder, at);
		if (ended && end_record(decoder))
			return &decoder->record;
	}
	return NULL;
}

uint64_t spe_decoder_finish(struct spe_decoder *decoder)
{
	uint64_t damaged = decoder->damaged + (decoder->begun || decoder->cut_size);

	*decoder = (struct spe_decoder){ 0 };
	return damaged;
}
