// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/error.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#define NOTICE_PATIENCE_MS 50

void error_format(struct error *err, bool usage, const char *format, ...)
{
	struct error fresh = { .usage = usage };
	int saved = errno;
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	*err = fresh;
	errno = saved;
}

void notice(const char *format, ...)
{
	char raw[4096], clean[4096];
	const char *prefix = "memlens: ";
	char *rest = raw;
	struct pollfd out = { STDERR_FILENO, POLLOUT };
	va_list args;

	/* A reader that has stopped must not stop the sampling too. */
	if (!poll(&out, 1, NOTICE_PATIENCE_MS))
		return;
	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	for (; rest; prefix = "")
		fprintf(stderr, "%s%s\n", prefix,
			text_escape(strsep(&rest, "\n"), TEXT_MESSAGE, clean, sizeof(clean)));
}
