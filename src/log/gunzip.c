// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/gunzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "log/gzip.h"
#include "log/gzip_members.h"
#include "log/schema.h"
#include "log/text_line.h"

#define READ_BYTES (64U << 10)
/*
 * zlib takes what follows a torn member for more of it, and notices at the end of that deflate
 * block at the latest. The next member starts within this much before that point.
 */
#define LOOK_BACK_BYTES (1U << 20)
/* A longer member, such as gzip makes of a whole log, is unpacked piece by piece. */
#define MAX_WHOLE_BYTES (512U << 10)

struct gunzip {
	int fd;
	z_stream zlib;
	struct buffer input;
	size_t at;     /* in .input: what zlib has yet to see */
	size_t resume; /* where to search on if this member fails */
	bool in_member, guessing, at_eof, damage;
	unsigned int failures;
	struct members *members;
	uint64_t dropped;	/* from the start of .input */
	size_t offered;		/* in .input: how far .members has been given it */
	struct text_line ready; /* text that has yet to be handed out */
};

int gunzip_new(const struct input_file *input, struct workers *workers, struct gunzip **out)
{
	struct gunzip *gunzip = calloc(1, sizeof(*gunzip));

	if (!gunzip || inflateInit2(&gunzip->zlib, GZIP_WINDOW) != Z_OK ||
	    buffer_add(&gunzip->input, input->head, input->head_size) ||
	    members_new(workers, &gunzip->members)) {
		gunzip_free(gunzip);
		return -ENOMEM;
	}
	gunzip->fd = input->fd;
	*out = gunzip;
	return 0;
}

void gunzip_free(struct gunzip *gunzip)
{
	if (!gunzip)
		return;
	members_free(gunzip->members);
	inflateEnd(&gunzip->zlib);
	buffer_release(&gunzip->input);
	free(gunzip);
}

static int fetch(struct gunzip *gunzip)
{
	ssize_t got;

	if (gunzip->at > 2 * LOOK_BACK_BYTES) {
		buffer_drop(&gunzip->input, LOOK_BACK_BYTES);
		gunzip->dropped += LOOK_BACK_BYTES;
		gunzip->at -= LOOK_BACK_BYTES;
		gunzip->offered -= MIN(gunzip->offered, LOOK_BACK_BYTES);
		gunzip->resume -= MIN(gunzip->resume, LOOK_BACK_BYTES);
	}
	got = buffer_read(&gunzip->input, gunzip->fd, READ_BYTES);
	gunzip->at_eof = !got;
	return (int)MIN(got, 0);
}

static struct text_line input_from(const struct gunzip *gunzip, size_t at)
{
	return (struct text_line){ gunzip->input.bytes + at, gunzip->input.size - at };
}

/* How much of @bytes lies before the next start of a member, or all. */
static size_t until_member(struct text_line bytes)
{
	const char *found = memmem(bytes.text, bytes.size, GZIP_SIGNATURE, GZIP_MAGIC_SIZE);

	return found ? (size_t)(found - bytes.text) : bytes.size;
}

/* Only unpacking tells where a member ends, so this guesses: where the next seems to start. */
static void offer_members(struct gunzip *gunzip)
{
	gunzip->offered = MAX(gunzip->offered, gunzip->at);
	while (members_have_room(gunzip->members) && gunzip->offered < gunzip->input.size &&
	       gunzip->offered - gunzip->at < MAX_BYTES_AHEAD) {
		struct text_line rest = input_from(gunzip, gunzip->offered + 1);
		size_t size = until_member(rest);

		if (size < rest.size || gunzip->at_eof) {
			members_add(gunzip->members, gunzip->dropped + gunzip->offered,
				    rest.text - 1, size + 1);
			gunzip->offered += size + 1;
		} else if (size > MAX_WHOLE_BYTES || fetch(gunzip)) {
			return;
		}
	}
}

/* zlib takes over if the guess was wrong or the member is damaged: it gives what text there is. */
static void begin_member(struct gunzip *gunzip)
{
	const struct buffer *text;
	size_t size;

	offer_members(gunzip);
	text = members_take(gunzip->members, gunzip->dropped + gunzip->at, &size);
	if (text) {
		gunzip->ready = (struct text_line){ text->bytes, text->size };
		gunzip->at += size;
		gunzip->guessing = false;
		gunzip->failures = 0;
	} else {
		inflateReset(&gunzip->zlib);
		gunzip->resume = gunzip->at + 1;
		gunzip->in_member = true;
	}
}

/* The length of the plain text that @bytes starts with. */
static size_t text_span(struct text_line bytes)
{
	size_t size = 0;

	while (size < bytes.size &&
	       ((uint8_t)bytes.text[size] >= ' ' ||
		(bytes.text[size] && strchr("\t\n\r\x1b\x1e", bytes.text[size]))))
		size++;
	return size;
}

/* Behind damage, goes to where a member or an uncompressed dump starts, as far as has been read. */
static void pass_damage(struct gunzip *gunzip, struct text_line rest)
{
	size_t passed = until_member(rest);
	const char *dump = line_find((struct text_line){ rest.text, passed }, OUR_START);
	bool found = dump || passed < rest.size;

	gunzip->damage |= found || !gunzip->guessing;
	gunzip->guessing = !dump;
	if (dump)
		passed = dump - rest.text;
	else if (!found && !gunzip->at_eof)
		passed -= strlen(OUR_START) - 1;
	gunzip->at += passed;
}

/* Deals with what is not within a member. Returns 1, 0 at the end, or -errno. */
static int read_between_members(struct gunzip *gunzip)
{
	struct text_line rest = input_from(gunzip, gunzip->at);

	if (rest.size < strlen(OUR_START) && !gunzip->at_eof)
		return fetch(gunzip) ?: 1;
	if (!rest.size)
		return 0;
	if (gzip_recognise(rest.text, rest.size)) {
		begin_member(gunzip);
		return 1;
	}
	/* `cat log.json >>log.json.gz` leaves text here. */
	gunzip->ready = (struct text_line){ rest.text, gunzip->guessing ? 0 : text_span(rest) };
	gunzip->at += gunzip->ready.size;
	/* The next member may have only its first bytes written as yet. */
	if (rest.size < GZIP_MAGIC_SIZE && !memcmp(rest.text, GZIP_SIGNATURE, rest.size))
		return 0;
	if (!gunzip->ready.size)
		pass_damage(gunzip, rest);
	return 1;
}

static ssize_t abandon_member(struct gunzip *gunzip, char *buf, size_t produced)
{
	gunzip->resume = MAX(gunzip->resume, gunzip->at - MIN(gunzip->at, LOOK_BACK_BYTES));
	/* Many failures in a row are no accident, and going back each time would take for ever. */
	gunzip->at = ++gunzip->failures < 64 ? gunzip->resume : MAX(gunzip->at, gunzip->resume);
	gunzip->in_member = false;
	gunzip->guessing = true;
	buf[produced] = '\n';
	return produced + 1;
}

/* Returns the bytes produced, which may be none as yet, or -errno. */
static ssize_t inflate_some(struct gunzip *gunzip, char *buf, size_t size)
{
	z_stream *zlib = &gunzip->zlib;
	size_t produced;
	int status;

	zlib->next_in = (Bytef *)gunzip->input.bytes + gunzip->at;
	zlib->avail_in = gunzip->input.size - gunzip->at;
	zlib->next_out = (unsigned char *)buf;
	zlib->avail_out = size - 1;
	status = inflate(zlib, Z_SYNC_FLUSH);
	gunzip->at = gunzip->input.size - zlib->avail_in;
	produced = size - 1 - zlib->avail_out;
	switch (status) {
	case Z_STREAM_END:
		gunzip->in_member = gunzip->guessing = false;
		gunzip->failures = 0;
		return produced;
	case Z_OK:
		return produced;
	case Z_MEM_ERROR:
		return -ENOMEM;
	case Z_BUF_ERROR:
		/* A member that merely stops may still be being written. */
		return gunzip->at_eof ? abandon_member(gunzip, buf, 0) : fetch(gunzip);
	default:
		gunzip->damage = true;
		return abandon_member(gunzip, buf, produced);
	}
}

bool gunzip_met_damage(const struct gunzip *gunzip)
{
	return gunzip->damage;
}

ssize_t gunzip_read(struct gunzip *gunzip, void *buf, size_t size)
{
	while (!gunzip->ready.size) {
		ssize_t result;

		if (gunzip->in_member) {
			result = inflate_some(gunzip, buf, size);
			if (result)
				return result;
		} else if ((result = read_between_members(gunzip)) <= 0) {
			return result;
		}
	}
	size = MIN(size, gunzip->ready.size);
	memcpy(buf, gunzip->ready.text, size);
	gunzip->ready = (struct text_line){ gunzip->ready.text + size, gunzip->ready.size - size };
	return size;
}
