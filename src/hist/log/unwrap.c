// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hist/log/unwrap.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/json_parse.h"

#define JOURNAL_LINE_BYTES (48U << 10) /* journald's default LineMax */
#define MAX_PREFIX_BYTES 256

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

bool unwrap_rest(struct unwrapper *unwrapper, struct text_line *line)
{
	if (unwrapper->whole || !unwrapper->size)
		return false;
	*line = (struct text_line){ unwrapper->joined, unwrapper->size };
	unwrapper->whole = true;
	unwrapper->indented = false;
	return true;
}

static int join(struct unwrapper *unwrapper, struct text_line piece, bool last,
		struct text_line *line)
{
	size_t size = unwrapper->size + piece.size;

	if (size > MAX_LINE_BYTES)
		return -E2BIG;
	if (array_reserve(&unwrapper->joined, &unwrapper->capacity, size + 1, 1))
		return -ENOMEM;
	memcpy(unwrapper->joined + unwrapper->size, piece.text, piece.size);
	unwrapper->size = size;
	return last && unwrap_rest(unwrapper, line);
}

/* Docker's json-file logs, and journalctl -o json. Other objects pass as they are. */
static int open_envelope(struct unwrapper *unwrapper, struct text_line *line)
{
	json_t *envelope, *docker, *text;
	struct text_line piece;
	const char *stream;
	int result = json_parse(line->text, line->size, 0, &envelope, NULL);

	if (result)
		return result == -EINVAL ? 1 : result;
	docker = json_object_get(envelope, "log");
	text = docker ?: json_object_get(envelope, "MESSAGE");
	stream = json_string_value(json_object_get(envelope, "stream"));
	piece = (struct text_line){ json_string_value(text), json_string_length(text) };
	result = 1;
	if (piece.size && !(stream && !strcmp(stream, "stderr")))
		result = join(unwrapper, piece,
			      docker && stream ? piece.text[piece.size - 1] == '\n' :
						 piece.size != JOURNAL_LINE_BYTES,
			      line);
	json_decref(envelope);
	return result;
}

static bool may_be_envelope(struct text_line line)
{
	return line_starts(line, "{") && !line_starts(line, "{\"version\"") &&
	       (line_find(line, "\"log\":") || line_find(line, "\"MESSAGE\""));
}

static size_t indent_of(struct text_line line)
{
	size_t indent = 0;

	while (indent < line.size && (line.text[indent] == ' ' || line.text[indent] == '\t'))
		indent++;
	return indent;
}

int unwrap(struct unwrapper *unwrapper, struct text_line *line)
{
	struct text_line piece = *line;

	if (unwrapper->whole)
		unwrapper->size = 0;
	unwrapper->whole = false;
	if (line_starts(piece, "\xef\xbb\xbf"))
		piece = (struct text_line){ piece.text + 3, piece.size - 3 };
	if (unwrapper->indented)
		return join(unwrapper, piece, piece.size && indent_of(piece) <= unwrapper->indent,
			    line);
	unwrapper->indent = indent_of(piece);
	unwrapper->indented =
		piece.size == unwrapper->indent + 1 && piece.text[unwrapper->indent] == '{';
	if (unwrapper->indented || cut_after(&piece, " stdout P "))
		return join(unwrapper, piece, false, line);
	if (cut_after(&piece, " stdout F "))
		return join(unwrapper, piece, true, line);
	if (may_be_envelope(piece))
		return open_envelope(unwrapper, line);
	if (cut_after(&piece, "]: "))
		return join(unwrapper, piece, piece.size != JOURNAL_LINE_BYTES, line);
	/* Nothing marks the last piece of a line from journalctl -o cat. */
	if (piece.size == JOURNAL_LINE_BYTES)
		return join(unwrapper, piece, false, line);
	if (unwrapper->size && !(unwrapper->size % JOURNAL_LINE_BYTES) &&
	    !cut_after(&piece, " stderr "))
		return join(unwrapper, piece, true, line);
	return 1;
}

void unwrapper_release(struct unwrapper *unwrapper)
{
	free(unwrapper->joined);
}
