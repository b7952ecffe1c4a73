// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A byte of switches, then -s and -F on a line each. A view that is accepted must render. */
#include <stdlib.h>
#include <string.h>

#include "format/formats.h"
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void render(const struct format *format, struct view *view, const char *raw_name)
{
	struct profile *profile;
	char name[512], *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	if (!out || profile_new(view_shape(view), &profile) ||
	    profile_event(profile, &(struct event){ { "loads" }, { "pmu" }, ALL_GROUPS }))
		abort();
	text_escape(raw_name, TEXT_NAME, name, sizeof(name));
	for (int i = 0; i < 4; i++) {
		struct sample sample = {
			.flags = SAMPLE_ADDRESS, .tid = i, .samples = 1, .cost = i
		};

		sample.access = (struct access){ .bucket = { i, i, i, i, i } };
		for (int key = 0; key < KEY_COUNT; key++) {
			if (key_descs[key].numeric)
				sample.keys[key].number = i - 1;
			else
				sample.keys[key].text = text_cast(i & key ? name : "f");
		}
		hist_add(profile->dumps->hist, &sample);
	}
	if (format->write(out, view, profile) || fclose(out))
		abort();
	free(bytes);
	profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "text", "json", "csv", "folded", "pprof" };
	char *text = size ? strndup((const char *)data + 1, size - 1) : NULL, *left = text;
	struct view_options options = { 0 };
	const struct format *format;
	struct error err;
	struct view *view;

	if (!text)
		return 0;
	options.hierarchy = data[0] & 1;
	options.contention = data[0] & 2;
	options.call_graph = data[0] & 4;
	options.top = data[0] >> 3 & 1;
	format_choose(formats[(data[0] >> 4) % ARRAY_SIZE(formats)], &options, &format, &err);
	options.sort = strsep(&left, "\n");
	options.fields = strsep(&left, "\n");
	if (!*options.sort)
		options.sort = NULL;
	if (!view_new(&options, &view, &err)) {
		render(format, view, left ?: "");
		view_free(view);
	}
	free(text);
	return 0;
}
