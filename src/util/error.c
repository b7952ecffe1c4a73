// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/error.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

#define REPORT_NS (300 * NS_PER_SECOND)

#define NOTICE_PATIENCE_MS 50

/* Only the format may start a line: an argument's newline is escaped like its other controls. */
static void append_lines(struct error *err, const char *format, va_list args)
{
	char raw[sizeof(err->text)];
	size_t used = strlen(err->text), start = 0;
	int saved = errno;

	for (const char *end = format;; end++) {
		va_list copy;

		end = strchrnul(end, '\n');
		va_copy(copy, args);
		errno = saved;
		vsnprintf(raw, sizeof(raw), strndupa(format, end - format), copy);
		va_end(copy);
		text_escape(raw + MIN(start, strlen(raw)), TEXT_MESSAGE, err->text + used,
			    sizeof(err->text) - used);
		used = strlen(err->text);
		start = strlen(raw) + 1;
		if (!*end || used + 2 > sizeof(err->text))
			break;
		strcpy(err->text + used++, "\n");
	}
	errno = saved;
}

void error_edit(struct error *err, enum error_edit edit, const char *format, ...)
{
	struct error fresh = { .usage = edit == ERROR_USAGE };
	va_list args;
	size_t used;

	if (!err)
		return;
	if (edit == ERROR_APPEND)
		fresh = *err;
	else if (edit == ERROR_PREFIX)
		fresh = (struct error){ .usage = err->usage, .status = err->status };
	va_start(args, format);
	append_lines(&fresh, format, args);
	va_end(args);
	used = strlen(fresh.text);
	if (edit == ERROR_PREFIX)
		memccpy(fresh.text + used, err->text, 0, sizeof(fresh.text) - used - 1);
	*err = fresh;
}

void notice_error(const struct error *err)
{
	struct pollfd out = { STDERR_FILENO, POLLOUT };

	/* A reader that has stopped must not stop the sampling too. */
	if (poll(&out, 1, NOTICE_PATIENCE_MS))
		fprintf(stderr, "memlens: %s\n", err->text);
}

void notice(const char *format, ...)
{
	struct error message = { 0 };
	va_list args;

	va_start(args, format);
	append_lines(&message, format, args);
	va_end(args);
	notice_error(&message);
}

bool is_time_to_report(uint64_t *reported)
{
	if (*reported && now_ns() - *reported < REPORT_NS)
		return false;
	*reported = now_ns();
	return true;
}
