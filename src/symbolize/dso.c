// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/dso.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "symbolize/data_types.h"
#include "symbolize/debuginfo.h"
#include "symbolize/inlines.h"
#include "util/text.h"

/* The data of one answer, until it is appended. */
struct payload {
	size_t size;
	union {
		char string[PATH_MAX];
		struct blame blame;
		struct recipe recipe;
		struct unwind_row rows[MAX_PAGE_ROWS];
		struct probe probe;
		struct instruction instruction;
	};
};

unsigned int host_machine(void)
{
	/* The linker's name for this program's own header. */
	extern const Elf64_Ehdr __ehdr_start;

	return __ehdr_start.e_machine;
}

void dso_forget(struct dso *dso)
{
	code_free(dso->code);
	dso->code = NULL;
	data_types_free(dso->types);
	dso->types = NULL;
}

bool dso_release_dwarf(struct dso *dso, uint64_t most_bytes)
{
	if (!dso->binary || !binary_release_units(dso->binary, most_bytes))
		return false;
	data_types_free(dso->types);
	dso->types = NULL;
	return true;
}

static int find_symbol(struct dso *dso, uint64_t address, struct symbol *symbol)
{
	if (!dso->binary)
		return dso->symbol(dso->ctx, address, symbol);
	return binary_symbol(dso->binary, address, symbol) ?
		       binary_nameless(dso->binary, address, symbol) :
		       0;
}

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct dso *dso = ctx;
	struct symbol symbol;

	if (dso->binary)
		return binary_function(dso->binary, address, start, end);
	if (find_symbol(dso, address, &symbol))
		return -ENOENT;
	*start = symbol.start;
	*end = symbol.end;
	return 0;
}

static ssize_t read_code(void *ctx, uint64_t address, void *buf, size_t size)
{
	struct dso *dso = ctx;

	return dso->binary ? binary_read(dso->binary, address, buf, size) :
			     dso->read(dso->ctx, address, buf, size);
}

static int set_string(struct payload *payload, const char *string)
{
	payload->size = MIN(strlen(string), sizeof(payload->string) - 1);
	memcpy(payload->string, string, payload->size);
	payload->string[payload->size++] = '\0';
	return 0;
}

static int answer_symbol(struct dso *dso, const struct question *question, struct answer *answer,
			 struct payload *payload)
{
	char module[NAME_MAX];
	struct symbol symbol;

	if (question->topic == TOPIC_VARIABLE ?
		    !dso->binary || binary_data_symbol(dso->binary, question->address, &symbol) :
		    find_symbol(dso, question->address, &symbol))
		return -ENOENT;
	answer->start = symbol.start;
	answer->end = symbol.end;
	answer->flags |= symbol.solid ? ANSWER_RANGE : 0;
	if (question->topic != TOPIC_MODULE)
		return set_string(payload, symbol.name);
	if (!symbol.module)
		return -ENOENT;
	snprintf(module, sizeof(module), "[%s]", symbol.module);
	return set_string(payload, module);
}

static int answer_segment(const struct binary *binary, uint64_t offset, struct answer *answer)
{
	int ret = binary_address(binary, offset, true, &answer->number);

	if (!ret && binary_is_writable(binary, answer->number))
		answer->flags |= ANSWER_WRITABLE;
	return ret ?: binary_extent(binary, &answer->start, &answer->end);
}

static int answer_from_file(struct binary *binary, const struct question *question,
			    struct answer *answer, struct payload *payload)
{
	char escaped[4 * NAME_MAX + 1];
	unsigned int line;
	const char *raw;

	if (question->topic == TOPIC_SEGMENT)
		return answer_segment(binary, question->address, answer);
	if (question->topic == TOPIC_MEMBER)
		return binary_data_member(binary, question->address, &raw) ?:
			       set_string(payload, text_chars(text_escape(raw, TEXT_NAME, escaped,
									  sizeof(escaped))));
	if ((question->topic == TOPIC_APP_LINE ? binary_app_line : binary_srcline)(
		    binary, question->address, &raw, &line))
		return -ENOENT;
	answer->number = line;
	if (question->topic == TOPIC_APP_LINE && is_system_path(raw))
		answer->flags |= ANSWER_SYSTEM;
	if (question->topic == TOPIC_SOURCE)
		return set_string(payload, raw);
	raw = question->topic == TOPIC_APP_LINE ?
		      debuginfo_short_path(binary_debuginfo(binary, false), raw) :
		      basename(raw);
	payload->size =
		1 + sprintf(payload->string, "%s:%u",
			    text_chars(text_escape(raw, TEXT_NAME, escaped, sizeof(escaped))),
			    line);
	return 0;
}

static int answer_inlined(struct binary *binary, const struct question *question,
			  struct answer *answer, struct payload *payload)
{
	int ret = -ENODATA;

	if (binary && question->detail)
		ret = binary_inlined_key(binary, question->address, payload->string,
					 sizeof(payload->string));
	else if (binary)
		ret = binary_inlined(binary, question->address, question->topic == TOPIC_INLINED,
				     payload->string, sizeof(payload->string));
	/* Code without DWARF then costs no question for each address. */
	if (ret == -ENODATA || ret == -E2BIG) {
		answer->flags |= ANSWER_RANGE;
		answer->end = UINT64_MAX;
	}
	payload->size = ret ? 0 : strlen(payload->string) + 1;
	return ret;
}

static int answer_from_code(struct dso *dso, const struct question *question, struct answer *answer,
			    struct payload *payload)
{
	const struct code_source source = { dso->machine, find_function, read_code, dso };
	int ret = dso->code ? 0 : code_new(&source, &dso->code);

	if (ret)
		return ret;
	switch (question->topic) {
	case TOPIC_BLAME:
		payload->blame = code_blame(dso->code, question->address, question->detail);
		payload->size = sizeof(payload->blame);
		return 0;
	case TOPIC_RECIPE:
		payload->recipe = question->detail == IP_ON ?
					  code_recipe_on(dso->code, question->address) :
					  code_recipe(dso->code, question->address);
		payload->size = sizeof(payload->recipe);
		return 0;
	case TOPIC_PROBE:
		payload->probe = question->detail == IP_ON ?
					 code_probe_on(dso->code, question->address) :
					 code_probe(dso->code, question->address);
		payload->size = sizeof(payload->probe);
		return 0;
	case TOPIC_DATA_TYPE:
	case TOPIC_DATA_FIELD:
	case TOPIC_LAYOUT:
		ret = data_types_answer(&dso->types, dso->binary, dso->code, question, answer,
					payload->string);
		payload->size = MAX(ret, 0);
		return MIN(ret, 0);
	case TOPIC_INSTRUCTION:
		ret = code_disassemble(dso->code, question->address, &payload->instruction);
		payload->size = ret ? 0 : sizeof(payload->instruction);
		return ret;
	default:
		answer->number = code_rewind(dso->code, question->address, question->detail);
		return 0;
	}
}

static int answer_unwind(struct binary *binary, uint64_t page, struct payload *payload)
{
	int count = binary ? binary_unwind_rows(binary, page, payload->rows) : -ENOENT;

	payload->size = MAX(count, 0) * sizeof(*payload->rows);
	return MIN(count, 0);
}

static int find_answer(struct dso *dso, const struct question *question, struct answer *answer,
		       struct payload *payload)
{
	switch (question->topic) {
	case TOPIC_NAME:
	case TOPIC_MODULE:
	case TOPIC_VARIABLE:
		return answer_symbol(dso, question, answer, payload);
	case TOPIC_UNWIND:
		return answer_unwind(dso->binary, question->address, payload);
	case TOPIC_FUNCTION:
		return find_function(dso, question->address, &answer->start, &answer->end);
	case TOPIC_INLINED:
	case TOPIC_INLINED_IF_SPARE:
		return answer_inlined(dso->binary, question, answer, payload);
	case TOPIC_SEGMENT:
	case TOPIC_MEMBER:
	case TOPIC_SRCLINE:
	case TOPIC_APP_LINE:
	case TOPIC_SOURCE:
		return dso->binary ? answer_from_file(dso->binary, question, answer, payload) :
				     -ENOENT;
	default:
		return answer_from_code(dso, question, answer, payload);
	}
}

int answer_append(struct buffer *out, struct answer *answer, const void *data, size_t size)
{
	answer->size = roundup(size, sizeof(uint64_t));
	if (!buffer_reserve(out, sizeof(*answer) + answer->size))
		return -ENOMEM;
	buffer_add(out, answer, sizeof(*answer));
	buffer_add(out, data, size);
	return buffer_add(out, &(uint64_t){ 0 }, answer->size - size);
}

int dso_answer(struct dso *dso, const struct question *question, struct buffer *out)
{
	struct answer answer = { 0 };
	struct payload payload;

	payload.size = 0;
	answer.status = find_answer(dso, question, &answer, &payload);
	return answer_append(out, &answer, payload.string, payload.size);
}
