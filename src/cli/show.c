// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/show.h"

#include <stdlib.h>
#include <string.h>

int render(struct view *view, const struct profile *profile, char **bytes, size_t *size)
{
	char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);
	int ret;

	if (!out)
		return -ENOMEM;
	ret = view_format(view)->write(out, view, profile);
	if (ferror(out))
		ret = ret ?: -ENOMEM;
	if (fclose(out) || !text)
		ret = ret ?: -ENOMEM;
	if (ret) {
		free(text);
		return ret;
	}
	*bytes = text;
	*size = length;
	return 0;
}

int show(const struct options *options, struct view *view, const struct profile *profile,
	 struct error *err)
{
	char *bytes;
	size_t size;
	int ret = render(view, profile, &bytes, &size);

	if (ret)
		return fail(err, ret, "cannot lay out the result: %s", strerror(-ret));
	ret = write_whole(options->output.path, bytes, size, err);
	free(bytes);
	return ret;
}
