// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/kallsyms.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbolize/demangle.h"
#include "symbolize/line_reader.h"
#include "symbolize/spans.h"
#include "util/buffer.h"
#include "util/text.h"

#define MAX_FILE_BYTES (128 << 20)
#define MAX_RECORD 640 /* the kernel's longest symbol and module name */
#define MAX_MODULE 64
#define PAGE_BYTES 4096
/* The list states no sizes. A symbol reaches to the next, unless that is further than this. */
#define MAX_CODE_REACH (256 << 10)
#define MAX_DATA_REACH (64 << 20)

#define KIND_CODE 't'
#define KIND_DATA 'd'
#define KIND_END '-' /* it only ends the symbol before it */

struct kallsyms {
	struct spans spans; /* tagged with positions in @records */
	/* For each symbol a letter for its kind, the name, and maybe a tab and [module]. */
	struct buffer records;
	bool with_data;
	char last_kind;
	int (*name_kernel)(void *ctx, uint64_t address, char *buf, size_t size);
	void *ctx;
	struct demangler demangler;
	char name[MAX_NAME], module[MAX_MODULE];
};

static int add_record(struct kallsyms *kallsyms, uint64_t start, uint64_t size, bool open,
		      char kind, const char *name)
{
	size_t length = strnlen(name, MAX_RECORD - 1), at = kallsyms->records.size;
	char *record = buffer_reserve(&kallsyms->records, length + 2);

	if (!record || spans_add(&kallsyms->spans, start, size, at, open))
		return -ENOMEM;
	record[0] = kind;
	memcpy(record + 1, name, length);
	record[1 + length] = '\0';
	kallsyms->records.size += length + 2;
	return 0;
}

static char kind_of(char type, const char *name)
{
	if (name[0] == '_' && name[1] == 'e' &&
	    (!strcmp(name, "_etext") || !strcmp(name, "_einittext") || !strcmp(name, "_end")))
		return KIND_END;
	return (type | 0x20) == 't' || (type | 0x20) == 'w' ? KIND_CODE : KIND_DATA;
}

static int take_line(void *ctx, char *line)
{
	struct kallsyms *kallsyms = ctx;
	uint64_t start, reach;
	char kind;

	if (!lines_take_hex(&line, &start) || !start || !line[0] || line[1] != ' ' ||
	    (line[0] | 0x20) == 'a')
		return 0;
	kind = kind_of(line[0], line + 2);
	if (kind == KIND_DATA && !kallsyms->with_data) {
		if (kallsyms->last_kind != KIND_CODE)
			return 0;
		kind = KIND_END;
	}
	kallsyms->last_kind = kind;
	reach = MIN(kind == KIND_CODE ? MAX_CODE_REACH : MAX_DATA_REACH, UINT64_MAX - start);
	if (kallsyms->spans.count >= MAX_SPANS)
		return -E2BIG;
	return add_record(kallsyms, start, reach, true, kind, line + 2);
}

int kallsyms_new(int fd, bool with_data, struct kallsyms **out)
{
	struct kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));
	int ret = -ENOMEM;

	if (kallsyms) {
		kallsyms->with_data = with_data;
		ret = lines_read(fd, 0, MAX_FILE_BYTES, take_line, kallsyms);
	}
	close(fd);
	if (ret || !kallsyms->spans.count) {
		kallsyms_free(kallsyms);
		return ret ?: -EPERM;
	}
	spans_sort(&kallsyms->spans);
	*out = kallsyms;
	return 0;
}

int kallsyms_new_live(int (*name_kernel)(void *ctx, uint64_t address, char *buf, size_t size),
		      void *ctx, struct kallsyms **out)
{
	struct kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));

	if (!kallsyms)
		return -ENOMEM;
	kallsyms->name_kernel = name_kernel;
	kallsyms->ctx = ctx;
	*out = kallsyms;
	return 0;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	spans_clear(&kallsyms->spans);
	buffer_release(&kallsyms->records);
	free(kallsyms);
}

/* Sets the symbol's texts from a name that may be followed by a tab and [module]. */
static void present(struct kallsyms *kallsyms, const char *text, struct symbol *symbol)
{
	char copy[MAX_RECORD], demangled[MAX_NAME], *module;

	memcpy(copy, text, strlen(text) + 1);
	module = strchr(copy, '\t');
	symbol->module = NULL;
	if (module) {
		*module++ = '\0';
		module += *module == '[';
		module[strcspn(module, "]")] = '\0';
		symbol->module =
			text_chars(text_escape(module, TEXT_NAME, kallsyms->module, MAX_MODULE));
	}
	symbol->name = text_chars(text_escape(demangle(&kallsyms->demangler, copy, demangled),
					      TEXT_NAME, kallsyms->name, MAX_NAME));
}

static bool same_module(const char *a, const char *b)
{
	return !strcmp(strchrnul(a, '\t'), strchrnul(b, '\t'));
}

static int find_listed(struct kallsyms *kallsyms, uint64_t address, char kind,
		       struct symbol *symbol)
{
	/* Of several names for an address this is the last, which perf shows too. */
	const struct addr_span *span = spans_find(&kallsyms->spans, address);
	const struct addr_span *last = kallsyms->spans.items + kallsyms->spans.count - 1;
	const char *record = span ? kallsyms->records.bytes + span->tag : NULL;
	uint64_t end;

	if (!span || record[0] != kind)
		return -ENOENT;
	end = spans_end(&kallsyms->spans, span);
	/* What lies between two modules belongs to neither. */
	if (span == last || !same_module(record, kallsyms->records.bytes + span[1].tag))
		end = span->start +
		      MIN(end - span->start, 2 * PAGE_BYTES - span->start % PAGE_BYTES);
	if (address >= end)
		return -ENOENT;
	*symbol = (struct symbol){ .start = span->start, .end = end, .solid = true };
	present(kallsyms, record + 1, symbol);
	return 0;
}

/* Turns "name+0x1f/0x80 [module]" into the text of a record. */
static int parse_answer(char text[MAX_RECORD], uint64_t address, struct symbol *symbol)
{
	char *plus = strchr(text, '+'), *rest;
	uint64_t offset, size;

	if (!plus)
		return -ENOENT;
	offset = strtoull(plus + 1, &rest, 16);
	size = *rest == '/' ? strtoull(rest + 1, &rest, 16) : 0;
	if (offset >= size)
		return -ENOENT;
	/* The kernel names no module for BPF code, where its list says [bpf]. */
	if (!*rest && (!strncmp(text, "bpf_prog_", 9) || !strncmp(text, "bpf_trampoline_", 15)) &&
	    kind_of('t', text) == KIND_CODE &&
	    strspn(strchr(text + 4, '_') + 1, "0123456789abcdef") > 7)
		rest = " [bpf]";
	memmove(plus, rest, strlen(rest) + 1);
	if (*plus)
		*plus = '\t';
	*symbol = (struct symbol){ .start = address - offset,
				   .end = address - offset + size,
				   .solid = true };
	return kind_of('t', text) == KIND_END ? -ENOENT : 0;
}

/* The kernel's own symbols never move, so each is asked for once. */
static void remember(struct kallsyms *kallsyms, const struct symbol *symbol, const char *text)
{
	struct spans *spans = &kallsyms->spans;
	size_t at = spans->count;
	struct addr_span added;

	if (add_record(kallsyms, symbol->start, symbol->end - symbol->start, false, KIND_CODE,
		       text) ||
	    spans->count == at)
		return;
	added = spans->items[at];
	for (; at && spans->items[at - 1].start > added.start; at--)
		spans->items[at] = spans->items[at - 1];
	spans->items[at] = added;
}

static int find_live(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol)
{
	const struct addr_span *span = spans_find(&kallsyms->spans, address);
	char text[MAX_RECORD];
	struct symbol found;

	if (span) {
		*symbol = (struct symbol){ .start = span->start,
					   .end = spans_end(&kallsyms->spans, span),
					   .solid = true };
		present(kallsyms, kallsyms->records.bytes + span->tag + 1, symbol);
		return 0;
	}
	if (kallsyms->name_kernel(kallsyms->ctx, address, text, sizeof(text)) ||
	    parse_answer(text, address, &found))
		return -ENOENT;
	present(kallsyms, text, &found);
	if (!found.module)
		remember(kallsyms, &found, text);
	*symbol = found;
	return 0;
}

int kallsyms_symbol(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol)
{
	if (kallsyms->name_kernel)
		return find_live(kallsyms, address, symbol);
	return find_listed(kallsyms, address, KIND_CODE, symbol);
}

int kallsyms_data_symbol(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol)
{
	if (kallsyms->name_kernel)
		return find_live(kallsyms, address, symbol);
	return find_listed(kallsyms, address, KIND_DATA, symbol);
}

int kallsyms_address(const struct kallsyms *kallsyms, const char *name, uint64_t *address)
{
	for (size_t i = 0; !kallsyms->name_kernel && i < kallsyms->spans.count; i++) {
		if (!strcmp(kallsyms->records.bytes + kallsyms->spans.items[i].tag + 1, name)) {
			*address = kallsyms->spans.items[i].start;
			return 0;
		}
	}
	return -ENOENT;
}
