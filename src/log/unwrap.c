// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/unwrap.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/json_parse.h"

#define JOURNAL_LINE_BYTES (48U << 10) /* journald's default LineMax */
#define DOCKER_LINE_BYTES (16U << 10)
#define DOCKER_STAMP "0000-00-00T00:00:00.000000000Z "
/* Docker turns each byte of a character that it splits into U+FFFD, which takes three. */
#define DOCKER_SLACK_BYTES 12
#define MAX_PREFIX_BYTES 256

/* The journal's senders are hashes of their names. */
enum { SENDER_UNNAMED, SENDER_STAMPED, SENDER_RUNTIME, SENDER_PRINTER };

struct nesting {
	long depth;
	bool quoted, escaped;
};

struct partial {
	uint64_t sender;
	struct buffer text;
	size_t limit;
	bool dropped;
	struct nesting nesting; /* at the end of .text; kept only by join_unnamed() */
};

/* If @marker stands in the line's prefix, takes all up to its end off @line. */
static bool cut_after(struct text_line *line, const char *marker)
{
	size_t span = MIN(line->size, MAX_PREFIX_BYTES);
	const char *found = memmem(line->text, span, marker, strlen(marker));

	if (!found || memchr(line->text, '"', found - line->text))
		return false;
	found += strlen(marker);
	*line = (struct text_line){ found, line->size - (found - line->text) };
	return true;
}

static void partial_free(void *item)
{
	struct partial *partial = item;

	if (partial)
		buffer_release(&partial->text);
	free(partial);
}

static struct partial *partial_of(const struct unwrapper *unwrapper, uint64_t sender)
{
	return hashset_find(&unwrapper->partials, sender, NULL, NULL);
}

static void hand_out(struct unwrapper *unwrapper, struct partial *partial, struct text_line *line)
{
	hashset_remove(&unwrapper->partials, partial->sender, partial);
	unwrapper->held -= partial->text.size;
	unwrapper->indented = false;
	partial_free(unwrapper->whole);
	unwrapper->whole = partial;
	*line = (struct text_line){ partial->text.bytes ?: "", partial->text.size };
}

bool unwrap_rest(struct unwrapper *unwrapper, struct text_line *line)
{
	struct partial *partial = hashset_next(&unwrapper->partials, &(size_t){ 0 });

	if (partial)
		hand_out(unwrapper, partial, line);
	return partial;
}

/* Drops @partial if it has taken what is held past its limit. */
static int check_limit(struct unwrapper *unwrapper, struct partial *partial)
{
	if (!partial->limit && unwrapper->held > MAX_LINE_BYTES)
		partial->limit =
			line_limit((struct text_line){ partial->text.bytes, partial->text.size });
	if (!partial->limit || unwrapper->held <= partial->limit)
		return 0;
	unwrapper->held -= partial->text.size;
	buffer_release(&partial->text);
	*partial = (struct partial){ partial->sender, .dropped = true };
	return -E2BIG;
}

static int join(struct unwrapper *unwrapper, uint64_t sender, struct text_line piece, bool last,
		struct text_line *line)
{
	struct partial *partial =
		hashset_get(&unwrapper->partials, sender, NULL, NULL, sizeof(*partial));

	if (!partial)
		return -ENOMEM;
	partial->sender = sender;
	if (!partial->dropped) {
		if (buffer_add(&partial->text, piece.text, piece.size))
			return -ENOMEM;
		unwrapper->held += piece.size;
	}
	if (!last)
		return partial->dropped ? 0 : check_limit(unwrapper, partial);
	hand_out(unwrapper, partial, line);
	return 1;
}

/* Docker's journald driver splits lines before the journal does. */
static bool ends_message(struct text_line piece)
{
	return piece.size != JOURNAL_LINE_BYTES && piece.size != DOCKER_LINE_BYTES;
}

static uint64_t sender_of_entry(const json_t *entry)
{
	static const char *const fields[] = { "_HOSTNAME", "_PID", "_STREAM_ID", "CONTAINER_ID",
					      "PRIORITY" };
	uint64_t sender = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const char *text = json_string_value(json_object_get(entry, fields[i])) ?: "";

		sender = hash_bytes(text, strlen(text), sender);
	}
	return sender;
}

static const char *word_before(const char *prefix, const char *end)
{
	const char *space = end > prefix ? memrchr(prefix, ' ', end - 1 - prefix) : NULL;

	return space ? space + 1 : prefix;
}

/* Of "TIME HOST NAME[PID]: ", which ends at @end. The host may be left out. */
static uint64_t sender_of_prefix(const char *prefix, const char *end)
{
	const char *name = word_before(prefix, end), *host = word_before(prefix, name);
	const char *start = isalpha((unsigned char)*host) ? host : name;

	return hash_bytes(start, end - start, 0);
}

/* journalctl gives a piece as numbers if it is not UTF-8, as when a character was split. */
static struct text_line text_of_array(const json_t *array, struct buffer *bytes)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		buffer_add(bytes, &(uint8_t){ json_integer_value(json_array_get(array, i)) }, 1);
	return (struct text_line){ bytes->bytes, bytes->size };
}

/* Docker's json-file logs, and journalctl -o json. Other objects pass as they are. */
static int open_envelope(struct unwrapper *unwrapper, struct text_line *line)
{
	json_t *envelope, *docker, *text;
	struct buffer bytes = { 0 };
	struct text_line piece;
	const char *stream;
	int result = json_parse(line->text, line->size, 0, &envelope, NULL);

	if (result)
		return result == -EINVAL ? 1 : result;
	docker = json_object_get(envelope, "log");
	text = docker ?: json_object_get(envelope, "MESSAGE");
	stream = json_string_value(json_object_get(envelope, "stream"));
	piece = (struct text_line){ json_string_value(text), json_string_length(text) };
	if (!docker && json_is_array(text))
		piece = text_of_array(text, &bytes);
	result = 1;
	if (bytes.failed)
		result = -ENOMEM;
	else if (piece.size && docker && stream && strcmp(stream, "stderr"))
		result = join(unwrapper, SENDER_RUNTIME, piece, piece.text[piece.size - 1] == '\n',
			      line);
	else if (piece.size && !(docker && stream))
		result = join(unwrapper, sender_of_entry(envelope), piece, ends_message(piece),
			      line);
	buffer_release(&bytes);
	json_decref(envelope);
	return result;
}

static bool may_be_envelope(struct text_line line)
{
	return line_starts(line, "{") && !line_starts(line, DUMP_START) &&
	       (line_find(line, "\"log\":") || line_find(line, "\"MESSAGE\""));
}

static size_t indent_of(struct text_line line)
{
	size_t indent = 0;

	while (indent < line.size && (line.text[indent] == ' ' || line.text[indent] == '\t'))
		indent++;
	return indent;
}

/* The end of the first of Docker's stamps that starts between @from and @to, or 0. */
static size_t find_stamp(struct text_line line, size_t from, size_t to)
{
	size_t size = strlen(DOCKER_STAMP);

	for (; from <= to && from + size <= line.size; from++) {
		const unsigned char *text = (const unsigned char *)line.text + from;
		size_t i = 0;

		while (i < size && (isdigit(text[i]) ? '0' : text[i]) == DOCKER_STAMP[i])
			i++;
		if (i == size)
			return from + size;
	}
	return 0;
}

static size_t next_stamp(struct text_line line, size_t at)
{
	return find_stamp(line, at + DOCKER_LINE_BYTES,
			  at + DOCKER_LINE_BYTES + DOCKER_SLACK_BYTES);
}

static struct nesting nesting_after(struct nesting at, struct text_line piece)
{
	for (size_t i = 0; i < piece.size; i++) {
		char c = piece.text[i];

		at.quoted ^= c == '"' && !at.escaped;
		at.escaped = c == '\\' && !at.escaped;
		if (!at.quoted)
			at.depth += (c == '{') - (c == '}');
	}
	return at;
}

/*
 * Where no sender is named, a piece that is not @full is the last only if it closes the object.
 * Any other is somebody else's, and leaves @line as it is.
 */
static int join_unnamed(struct unwrapper *unwrapper, uint64_t sender, struct text_line piece,
			bool full, struct text_line *line)
{
	struct partial *partial = partial_of(unwrapper, sender);
	bool continues = partial && !line_starts(piece, OUR_START);
	struct nesting nesting = { 0 };
	int result;

	if (!full && !continues)
		return 1;
	nesting = nesting_after(continues ? partial->nesting : nesting, piece);
	if (!full && (nesting.depth > 0 || nesting.quoted))
		return 1;
	result = join(unwrapper, sender, piece, !full, line);
	partial = partial_of(unwrapper, sender);
	if (partial)
		partial->nesting = nesting;
	return result;
}

/*
 * `docker logs -t` stamps each piece, and prints them on one line unless a line of standard error
 * comes between. The first piece is at @at.
 */
static int remove_stamps(struct unwrapper *unwrapper, struct text_line stamped, size_t at,
			 struct text_line *line)
{
	for (;;) {
		size_t next = next_stamp(stamped, at);
		size_t end = next ? next - strlen(DOCKER_STAMP) : stamped.size;
		int result;

		*line = (struct text_line){ stamped.text + at, end - at };
		result = join_unnamed(unwrapper, SENDER_STAMPED, *line, next, line);
		if (result == -E2BIG)
			hand_out(unwrapper, partial_of(unwrapper, SENDER_STAMPED), line);
		if (result)
			return result;
		at = next;
	}
}

int unwrap(struct unwrapper *unwrapper, struct text_line *line)
{
	struct text_line piece = *line;
	bool amid_stamps = partial_of(unwrapper, SENDER_STAMPED);
	size_t stamp = 0;

	if (line_starts(piece, "\xef\xbb\xbf"))
		piece = (struct text_line){ piece.text + 3, piece.size - 3 };
	/* A JSON sequence, as from journalctl -o json-seq, has a record separator before each. */
	if (line_starts(piece, "\x1e"))
		piece = (struct text_line){ piece.text + 1, piece.size - 1 };
	*line = piece;
	if (unwrapper->indented)
		return join(unwrapper, SENDER_PRINTER, piece,
			    piece.size && indent_of(piece) <= unwrapper->indent, line);
	unwrapper->indent = indent_of(piece);
	/* Amid the pieces of a line, a lone brace is another program's. */
	unwrapper->indented = piece.size == unwrapper->indent + 1 &&
			      piece.text[unwrapper->indent] == '{' && !unwrapper->held;
	if (unwrapper->indented)
		return join(unwrapper, SENDER_PRINTER, piece, false, line);
	if (cut_after(&piece, " stdout P "))
		return join(unwrapper, SENDER_RUNTIME, piece, false, line);
	if (cut_after(&piece, " stdout F "))
		return join(unwrapper, SENDER_RUNTIME, piece, true, line);
	if (amid_stamps || piece.size > DOCKER_LINE_BYTES)
		stamp = find_stamp(piece, 0, MAX_PREFIX_BYTES);
	if (stamp && !memchr(piece.text, '"', stamp) && (amid_stamps || next_stamp(piece, stamp)))
		return remove_stamps(unwrapper, piece, stamp, line);
	if (may_be_envelope(piece))
		return open_envelope(unwrapper, line);
	if (!cut_after(&piece, "]: "))
		return join_unnamed(unwrapper, SENDER_UNNAMED, piece,
				    piece.size == JOURNAL_LINE_BYTES, line);
	if (line_starts(piece, "memlens: "))
		return 1;
	return join(unwrapper, sender_of_prefix(line->text, piece.text), piece, ends_message(piece),
		    line);
}

void unwrapper_release(struct unwrapper *unwrapper)
{
	hashset_clear(&unwrapper->partials, partial_free);
	partial_free(unwrapper->whole);
}
