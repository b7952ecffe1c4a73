// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/label.h"

#include "view/abbreviate.h"

#define PART_GAP 2
#define NARROWEST_PART 8

struct label_part {
	struct field field;
	struct cell_text cell;
	int width;
};

struct label {
	struct label_part parts[KEY_COUNT + 1];
	size_t count;
};

void label_draw_name(struct pen *pen, const struct text *name, int width, attr_t style)
{
	char buf[MAX_ABBREVIATION];

	if (width > 0)
		pen_cell(pen, abbreviate(name, width, "~", buf), width, true, style);
}

bool label_holds(const struct table *table, struct field field)
{
	return table->view->hierarchy && (field.kind == FIELD_KEY || field.kind == FIELD_SHARING);
}

static void label_fill(struct label *label, const struct table *table, const struct row *row)
{
	label->count = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		struct field field = table->columns[i].field;
		struct label_part *part = &label->parts[label->count];
		enum key key = field.kind == FIELD_KEY ? field.index : KEY_CACHELINE;

		if (!label_holds(table, field) ||
		    !(table->view->levels[row->depth - 1] & KEY_BIT(key)))
			continue;
		part->field = field;
		part->width = (int)display_width(table_cell(table, row, field, &part->cell));
		label->count++;
	}
}

static int total_width(const struct label *label)
{
	int width = 0;

	for (size_t i = 0; i < label->count; i++)
		if (label->parts[i].width)
			width += (width ? PART_GAP : 0) + label->parts[i].width;
	return width;
}

int label_width(const struct table *table, const struct row *row)
{
	struct label label;

	label_fill(&label, table, row);
	return total_width(&label);
}

static struct label_part *find_key(struct label *label, enum key key)
{
	for (size_t i = 0; i < label->count; i++)
		if (field_equal(label->parts[i].field, (struct field){ FIELD_KEY, key }))
			return &label->parts[i];
	return NULL;
}

/* Narrows the widest names until the label fits. Source lines and the verdict stay whole. */
static void narrow(struct label *label, int room, int least)
{
	while (total_width(label) > room) {
		struct label_part *widest = NULL;

		for (struct label_part *part = label->parts; part < label->parts + label->count;
		     part++)
			if (part->field.kind == FIELD_KEY && part->field.index != KEY_SRCLINE &&
			    part->field.index != KEY_APP_LINE &&
			    part->width > (widest ? widest->width : least))
				widest = part;
		if (!widest)
			return;
		widest->width--;
	}
}

/* Of the two source lines, a library's goes before the names lose more than their templates. */
static void fit(struct label *label, int room)
{
	struct label_part *srcline = find_key(label, KEY_SRCLINE);
	const struct label_part *app_line = find_key(label, KEY_APP_LINE);
	struct label narrowed = *label;

	narrow(&narrowed, room, 2 * NARROWEST_PART);
	if (srcline && app_line && total_width(label) > room &&
	    (total_width(&narrowed) > room ||
	     !text_compare(srcline->cell.text, app_line->cell.text)))
		srcline->width = 0;
	narrow(label, room, NARROWEST_PART);
}

void label_draw(struct pen *pen, const struct table *table, const struct row *row, int room)
{
	struct label label;

	label_fill(&label, table, row);
	fit(&label, room);
	for (const struct label_part *part = label.parts; part < label.parts + label.count;
	     part++) {
		label_draw_name(pen, part->cell.text, part->width, heat_style(part->cell.heat));
		pen->x += part->width ? PART_GAP : 0;
	}
}
