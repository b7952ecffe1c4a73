// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/show.h"

#include "log/whole.h"

/* Gives all that @write prints, or else nothing. */
static int render_with(show_writer *write, void *ctx, struct buffer *buffer)
{
	FILE *out = buffer_open(buffer);
	int ret = out ? write(out, ctx) : -ENOMEM;

	if ((out && fclose(out)) || !buffer_reserve(buffer, 0) || buffer->failed)
		ret = ret ?: -ENOMEM;
	if (ret)
		buffer_release(buffer);
	return ret;
}

int show_with(const struct options *options, show_writer *write, void *ctx, struct error *err)
{
	struct buffer buffer = { 0 };
	int ret = render_with(write, ctx, &buffer);

	if (ret)
		return fail(err, ret, "cannot lay out the result: %s", strerror(-ret));
	ret = write_whole(options->output.path, buffer.bytes, buffer.size, err);
	buffer_release(&buffer);
	return ret;
}

struct viewed {
	const struct format *format;
	const struct view *view;
	const struct profile *profile;
};

static int write_viewed(FILE *out, void *ctx)
{
	const struct viewed *viewed = ctx;

	return viewed->format->write(out, viewed->view, viewed->profile);
}

int render(const struct format *format, const struct view *view, const struct profile *profile,
	   struct buffer *buffer)
{
	return render_with(write_viewed, &(struct viewed){ format, view, profile }, buffer);
}

int show(const struct options *options, const struct view *view, const struct profile *profile,
	 struct error *err)
{
	return show_with(options, write_viewed, &(struct viewed){ options->format, view, profile },
			 err);
}
