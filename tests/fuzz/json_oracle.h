/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds json_tree_parse() against jansson, for its fuzzer and its property test. */
#pragma once

#include <jansson.h>
#include <stdlib.h>

#include "util/json_tree.h"

#define ORACLE_FLAGS (JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL)

static inline bool is_printable_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

static inline bool same_value(struct json_node *node, json_t *json)
{
	size_t count = 0;
	const char *name;
	json_t *value;

	if (!node || !json)
		return false;
	for_each_element (element, node)
		if (!same_value(element, json_array_get(json, count++)))
			return false;
	for_each_member (member, node)
		if (!json_object_get(json, member->name) ||
		    member->name_size != MIN(strlen(member->name), UINT16_MAX))
			return false;
	json_object_foreach (json, name, value)
		if (!same_value(node_get(node, name), value))
			return false;
	switch (node->type) {
	case NODE_NUMBER:
		return json_is_real(json) && json_real_value(json) == node->number;
	case NODE_STRING:
		return json_is_string(json) && !strcmp(json_string_value(json), node->string) &&
		       (!node->printable || is_printable_ascii(node->string));
	case NODE_ARRAY:
		return json_is_array(json) && json_array_size(json) == count &&
		       node->count == count;
	case NODE_OBJECT:
		return json_is_object(json);
	default:
		return json == (node->type == NODE_NULL ? json_null() :
							  json_boolean(node->type == NODE_TRUE));
	}
}

/*
 * Parses @value as the element of an array. Returns 1 if both parsers take it for the same, 0 if
 * both refuse it, and -1 if they differ.
 */
static inline int judge_json(struct json_tree *tree, const void *value, size_t size)
{
	char *text = calloc(1, size + 2 + JSON_PADDING);
	json_error_t error;
	json_t *json;
	int ours, verdict;

	if (!text)
		abort();
	text[0] = '[';
	*(char *)mempcpy(text + 1, value, size) = ']';
	ours = json_tree_parse(tree, text, size + 2, SIZE_MAX);
	/* jansson overlooks a NUL behind a number or a word. */
	json = json_loadb(text, strlen(text), ORACLE_FLAGS, &error);
	if (json)
		verdict = !ours && tree->parsed == (size_t)error.position &&
					  same_value(tree->nodes, json) ?
				  1 :
				  -1;
	else
		verdict = ours == -EINVAL ? 0 : -1;
	json_decref(json);
	free(text);
	return verdict;
}
