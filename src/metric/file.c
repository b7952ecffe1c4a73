// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/json_parse.h"

#define MAX_FILE_BYTES (8 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

__asm__(".pushsection .rodata\n"
	"builtin_metrics: .incbin \"src/metric/builtin.json\"\n"
	".byte 0\n"
	".popsection");
extern const char builtin_metrics[] __attribute__((visibility("hidden")));

struct member {
	const char *key;
	size_t offset; /* in struct definition */
};

/* Of two members with one place, the later wins. */
static const struct member members[] = {
	/* Arm's files name a metric by the standard one whose formula they replace. */
	{ "ArchStdEvent", offsetof(struct definition, name) },
	{ "MetricName", offsetof(struct definition, name) },
	{ "MetricExpr", offsetof(struct definition, expression) },
	{ "MetricThreshold", offsetof(struct definition, threshold) },
	{ "MetricGroup", offsetof(struct definition, groups) },
	{ "ScaleUnit", offsetof(struct definition, scale_unit) },
	{ "Unit", offsetof(struct definition, pmu) },
	{ "PublicDescription", offsetof(struct definition, description) },
	{ "BriefDescription", offsetof(struct definition, description) },
};

static int read_entry(struct catalog *catalog, const char *origin, const json_t *entry,
		      struct error *err)
{
	struct definition definition = { .origin = origin };

	if (!json_object_get(entry, "MetricExpr"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		const json_t *value = json_object_get(entry, members[i].key);
		const char *text = json_string_value(value);

		if (value && !text && !json_is_null(value))
			definition.mistyped = members[i].key;
		if (text && text[strspn(text, " \t\r\n")])
			*(const char **)((char *)&definition + members[i].offset) = text;
	}
	if (definition.mistyped) {
		definition.name = definition.name ?: "?";
		definition.expression = "";
	}
	if (!definition.name || !definition.expression)
		return 0;
	return catalog_define(catalog, &definition, err);
}

static int read_entries(struct catalog *catalog, const char *origin, const json_t *entries,
			struct error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < json_array_size(entries); i++)
		ret = read_entry(catalog, origin, json_array_get(entries, i), err);
	return ret;
}

static int parse(struct catalog *catalog, const char *origin, const char *bytes, size_t size,
		 struct error *err)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	json_t *root, *member;
	json_error_t problem;
	const char *key;
	int ret;

	if (size < mark || memcmp(bytes, BYTE_ORDER_MARK, mark))
		mark = 0;
	ret = json_parse(bytes + mark, size - mark, JSON_DECODE_INT_AS_REAL, &root, &problem);
	if (ret == -ENOMEM)
		return fail_memory(err);
	if (ret == -E2BIG)
		return fail(err, ret, "%s is past the limit of %u MiB once parsed; split it",
			    origin, MAX_PARSED_BYTES >> 20);
	if (ret)
		return fail(
			err, -EINVAL,
			"%s: line %d, column %d: %s\nA metric file is a JSON array, saved as UTF-8.",
			origin, problem.line, problem.column, problem.text);
	/* Besides perf's array: one bare entry, or arrays under a header. */
	ret = read_entries(catalog, origin, root, err) ?: read_entry(catalog, origin, root, err);
	json_object_foreach (root, key, member)
		ret = ret ?: read_entries(catalog, origin, member, err);
	json_decref(root);
	return ret;
}

int metric_file_read(struct catalog *catalog, const char *path, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	struct buffer all = { 0 };

	if (fd < 0)
		return fail(err, -errno, "cannot open the metric file %s: %m", path);
	while ((ret = (int)buffer_read(&all, fd, BUFSIZ)) > 0 && all.size <= MAX_FILE_BYTES)
		;
	close(fd);
	if (ret > 0)
		ret = fail(err, -EFBIG,
			   "%s is larger than a metric file's limit of %d MiB; split it", path,
			   MAX_FILE_BYTES >> 20);
	else if (ret)
		error_format(err, false, "cannot read the metric file %s: %s", path,
			     strerror(-ret));
	ret = ret ?: parse(catalog, path, all.bytes, all.size, err);
	buffer_release(&all);
	return ret;
}

int metric_file_builtin(struct catalog *catalog, struct error *err)
{
	return parse(catalog, builtin_origin, builtin_metrics, strlen(builtin_metrics), err);
}
