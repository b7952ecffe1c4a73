// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/page.h"

#include "agent/layout.h"
#include "cli/page_keys.h"
#include "cli/show.h"
#include "format/html.h"
#include "util/clock.h"

#define MAX_NAMESAKES 4
#define MAX_CHANGES 2000

struct page_layouts {
	struct resolver *resolver;
	uint64_t deadline;
	struct annotation *found[MAX_PAGE_LAYOUTS];
	size_t count;
};

/* Without its layout, a type is still shown by the members that have samples. */
static int find_layouts(void *ctx, struct table *table)
{
	struct page_layouts *layouts = ctx;
	int ret = 0;

	for (const struct row *row = row_next(&table->root); row && !ret; row = row_next(row)) {
		uint64_t now = now_ns();

		if (layouts->count == MAX_PAGE_LAYOUTS || now >= layouts->deadline)
			break;
		if (row->is_rest || *text_chars(row_key(row, KEY_DATA_TYPE).text) == '[')
			continue;
		ret = layout_annotation_new(layouts->resolver, row, MAX_NAMESAKES,
					    layouts->deadline - now,
					    &layouts->found[layouts->count]);
		layouts->count += !ret;
	}
	return ret;
}

static int write_loaded(FILE *out, const struct loaded *loaded, const char *side)
{
	struct html_source source = { side, loaded->view, loaded->profile, loaded->totals };
	struct page_layouts layouts = { pipeline_resolver(loaded->pipeline),
					now_ns() + ANNOTATION_PATIENCE_NS };
	struct view by_type = html_view(loaded->view, LAYOUT_KEYS);
	int ret = 0;

	if (layouts.resolver && (loaded->profile->shape.keys & LAYOUT_KEYS) == LAYOUT_KEYS)
		ret = for_each_table(&by_type, loaded->profile, find_layouts, &layouts);
	/* Types that share a name are one in the rows, so neither layout would be right. */
	for (size_t i = 0; i < layouts.count; i++)
		if (layouts.found[i]->count == 1 && layouts.found[i]->listings->end)
			source.layouts[source.layout_count++] = layouts.found[i]->listings;
	ret = ret ?: html_write_source(out, &source);
	for (size_t i = 0; i < layouts.count; i++)
		annotation_free(layouts.found[i]);
	return ret;
}

static int write_page(FILE *out, void *loaded)
{
	return html_write_start(out) ?: write_loaded(out, loaded, NULL);
}

int page_show(const struct options *options, const struct loaded *loaded, struct error *err)
{
	return show_with(options, write_page, (void *)loaded, err);
}

int page_write_diff(FILE *out, const struct view *view, const struct loaded sides[SIDE_COUNT])
{
	const struct profile *const profiles[] = { sides[BEFORE].profile, sides[AFTER].profile };
	struct view cut = *view;
	int ret = html_write_start(out);

	for (int side = 0; side < SIDE_COUNT && !ret; side++)
		ret = write_loaded(out, &sides[side], side_names[side]);
	cut.top = view->top ?: MAX_CHANGES;
	return ret ?: for_each_comparison(&cut, profiles, html_write_diff, out);
}
