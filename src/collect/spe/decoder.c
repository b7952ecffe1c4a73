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
	return header < HEADER_FIRST_WITH_PAYLOAD ? 0 : 1U << ((header & SIZE_BITS) >> 4);
}

/* Or as much of it as the first @size bytes tell. */
static size_t packet_size(const uint8_t *packet, size_t size)
{
	if (!is_prefix(packet[0]))
		return 1 + payload_size(packet[0]);
	if (size < 2)
		return 2;
	return is_indexed(packet[1]) ? 2 + payload_size(packet[1]) : 1;
}

/* May read a whole word, whatever the size. */
static uint64_t read_payload(const uint8_t *header)
{
	uint64_t word;

	memcpy(&word, header + 1, sizeof(word));
	return word & UINT64_MAX >> (64 - 8 * payload_size(*header));
}

static void set_ip(struct spe_decoder *decoder, uint64_t payload)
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

/* False for a header that the architecture does not define. */
static bool set_field(struct spe_decoder *decoder, uint8_t header, uint64_t payload)
{
	struct spe_record *record = &decoder->record;

	if (header == HEADER_ADDRESS) {
		set_ip(decoder, payload);
	} else if (header == HEADER_DATA_ADDRESS) {
		record->address = (payload & KERNEL_ADDRESS_BITS) == KERNEL_ADDRESS_BITS ?
					  payload | TOP_BYTE :
					  payload & ~TOP_BYTE;
	} else if (header == HEADER_COUNTER) {
		record->latency = payload;
	} else if (header == HEADER_ACCESS) {
		record->operation = payload;
		record->has |= SPE_HAS_ACCESS;
	} else if ((header & ~SIZE_BITS) == HEADER_EVENTS) {
		record->events = payload;
	} else if ((header & ~SIZE_BITS) == HEADER_SOURCE) {
		record->source = MIN(payload, UINT16_MAX);
		record->has |= SPE_HAS_SOURCE;
	} else if (header == HEADER_CONTEXT_EL1 || header == HEADER_CONTEXT_EL2) {
		record->tid = (int32_t)payload;
		record->has |= SPE_HAS_THREAD;
	} else if (header == HEADER_TIMESTAMP) {
		record->ticks = payload;
		record->has |= SPE_HAS_TICKS;
	} else {
		return is_indexed(header) || header == HEADER_OTHER_OPERATION ||
		       header == HEADER_BRANCH;
	}
	return true;
}

/* Takes a whole packet, of which SPE_LONGEST_PACKET bytes can be read. True if it ends a record. */
static bool take_packet(struct spe_decoder *decoder, const uint8_t *packet)
{
	uint8_t header = packet[0];

	if (header <= HEADER_END)
		return header == HEADER_END && decoder->begun;
	if (is_prefix(header) && packet[1] == HEADER_PADDING) {
		decoder->to_skip = -(decoder->offset + 1) % (2U << (header & PREFIX_BITS));
		return false;
	}
	decoder->begun = true;
	if (!is_prefix(header))
		decoder->spoilt |=
			!payload_size(header) || !set_field(decoder, header, read_payload(packet));
	else if (!is_indexed(packet[1]))
		decoder->spoilt = true;
	else if (header == HEADER_PREFIX)
		set_field(decoder, packet[1], read_payload(packet + 1));
	return header == HEADER_TIMESTAMP;
}

/* Near the end of a piece, packets are gathered in .cut. Returns whether one ended a record. */
static bool take_slowly(struct spe_decoder *decoder, const uint8_t **at)
{
	size_t size;
	bool ended;

	decoder->cut[decoder->cut_size++] = *(*at)++;
	size = packet_size(decoder->cut, decoder->cut_size);
	if (size > decoder->cut_size)
		return false;
	/* A prefix that stands alone shows that only in the next packet's header. */
	*at -= decoder->cut_size - size;
	decoder->cut_size = 0;
	ended = take_packet(decoder, decoder->cut);
	decoder->offset += size;
	return ended;
}

static bool end_record(struct spe_decoder *decoder, struct spe_record *record)
{
	bool sound = !decoder->spoilt && (decoder->record.has & SPE_HAS_IP);

	*record = decoder->record;
	decoder->record = (struct spe_record){ 0 };
	decoder->begun = decoder->spoilt = false;
	decoder->damaged += !sound;
	return sound;
}

bool spe_decode(struct spe_decoder *decoder, const uint8_t **at, const uint8_t *end,
		struct spe_record *record)
{
	const uint8_t *next = *at;
	bool found = false;

	while (next < end && !found) {
		size_t size = MIN(decoder->to_skip, (size_t)(end - next));
		bool ended = false;

		if (size) {
			decoder->to_skip -= size;
		} else if (decoder->cut_size || end - next < SPE_LONGEST_PACKET) {
			ended = take_slowly(decoder, &next);
		} else {
			size = packet_size(next, SPE_LONGEST_PACKET);
			ended = take_packet(decoder, next);
		}
		next += size;
		decoder->offset += size;
		found = ended && end_record(decoder, record);
	}
	*at = next;
	return found;
}

uint64_t spe_decoder_finish(struct spe_decoder *decoder)
{
	uint64_t damaged = decoder->damaged + (decoder->begun || decoder->cut_size);

	*decoder = (struct spe_decoder){ 0 };
	return damaged;
}
