// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

#define FIRST_DRAW_NS (200 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)
#define WIPE_LINE "\r\033[K"

void progress_start(struct progress *progress, const char *name, uint64_t total)
{
	*progress = (struct progress){ .name = name, .total = total };
	if (isatty(STDERR_FILENO))
		progress->due_ns = now_ns() + FIRST_DRAW_NS;
}

void progress_update(struct progress *progress, uint64_t done)
{
	static const char bar[] = "##############################";
	const int width = sizeof(bar) - 1;
	char name[32];

	if (!progress->due_ns || now_ns() < progress->due_ns)
		return;
	progress->due_ns = now_ns() + REDRAW_NS;
	progress->drawn = true;
	text_escape(basename(progress->name), TEXT_MESSAGE, name, sizeof(name));
	if (progress->total) {
		double share = MIN((double)done / progress->total, 1);

		fprintf(stderr, WIPE_LINE "%s [%-*.*s] %3.0f%%", name, width, (int)(share * width),
			bar, share * 100);
	} else {
		fprintf(stderr, WIPE_LINE "%s: %.1f MB read", name, done / 1e6);
	}
}

void progress_end(struct progress *progress)
{
	if (progress->drawn)
		fputs(WIPE_LINE, stderr);
	progress->drawn = false;
}
