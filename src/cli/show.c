// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/show.h"

#include <stdlib.h>
#include <string.h>

#include "log/whole.h"
#include "util/array.h"

struct buffer {
	char *bytes;
	size_t size, capacity;
};

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
	struct buffer *buffer = cookie;

	if (array_reserve(&buffer->bytes, &buffer->capacity, buffer->size + size, 1))
		return 0;
	memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
	return (ssize_t)size;
}

static int render_with(show_writer *write, void *ctx, char **bytes, size_t *size)
{
	struct buffer buffer = { 0 };
	/* Not open_memstream(), which can lose text for want of memory and not say so. */
	FILE *out = fopencookie(&buffer, "w", (cookie_io_functions_t){ .write = append });
	int ret;

	if (!out)
		return -ENOMEM;
	ret = write(out, ctx);
	if (ferror(out))
		ret = ret ?: -ENOMEM;
	if (fclose(out) || array_reserve(&buffer.bytes, &buffer.capacity, 1, 1))
		ret = ret ?: -ENOMEM;
	if (ret) {
		free(buffer.bytes);
		return ret;
	}
	*bytes = buffer.bytes;
	*size = buffer.size;
	return 0;
}

int show_with(const struct options *options, show_writer *write, void *ctx, struct error *err)
{
	char *bytes;
	size_t size;
	int ret = render_with(write, ctx, &bytes, &size);

	if (ret)
		return fail(err, ret, "cannot lay out the result: %s", strerror(-ret));
	ret = write_whole(options->output.path, bytes, size, err);
	free(bytes);
	return ret;
}

struct viewed {
	struct view *view;
	const struct profile *profile;
};

static int write_viewed(FILE *out, void *ctx)
{
	const struct viewed *viewed = ctx;

	return view_format(viewed->view)->write(out, viewed->view, viewed->profile);
}

int render(struct view *view, const struct profile *profile, char **bytes, size_t *size)
{
	return render_with(write_viewed, &(struct viewed){ view, profile }, bytes, size);
}

int show(const struct options *options, struct view *view, const struct profile *profile,
	 struct error *err)
{
	return show_with(options, write_viewed, &(struct viewed){ view, profile }, err);
}
