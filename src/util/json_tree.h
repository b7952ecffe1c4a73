/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Parses JSON into one array of nodes, in the order of the text. Logs are read with this, since
 * jansson's allocation for each value took most of a report's time. All numbers are doubles.
 */
#pragma once

#include <string.h>

#include "util/buffer.h"

/* So many NUL bytes must follow a text, which lets the parser read it a word at a time. */
#define JSON_PADDING 8

enum node_type {
	NODE_NULL,
	NODE_FALSE,
	NODE_TRUE,
	NODE_NUMBER,
	NODE_STRING,
	NODE_ARRAY,
	NODE_OBJECT
};

struct json_node {
	const char *name; /* "" unless it is a member of an object */
	union {
		double number;
		const char *string; /* UTF-8 */
		size_t count;	    /* of an array's or an object's children */
	};
	uint32_t span;	    /* this node and its descendants, which follow it */
	uint16_t name_size; /* at most UINT16_MAX */
	uint8_t type;
	bool printable; /* a string of ASCII without control characters */
};

/* All zero is empty. Parsing again reuses its memory. */
struct json_tree {
	struct json_node *nodes; /* the first is the root */
	size_t capacity;
	struct buffer strings;
	size_t parsed;	  /* bytes of the text */
	const char *flaw; /* after -EINVAL */
};

/*
 * Parses the value that @text starts with, and ignores what follows it. Returns 0, -EINVAL,
 * -ENOMEM, or -E2BIG if the nodes would take more than @limit bytes.
 */
int json_tree_parse(struct json_tree *tree, const char *text, size_t size, size_t limit);
void json_tree_release(struct json_tree *tree);

/* Equal for equal values, however members are ordered and numbers are spelt. */
uint64_t node_hash(const struct json_node *node);

/* All that follow take NULL, or a node of another type, for a value that is missing. */

static inline bool node_is(const struct json_node *node, enum node_type type)
{
	return node && node->type == type;
}

static inline double node_number(const struct json_node *node)
{
	return node_is(node, NODE_NUMBER) ? node->number : 0;
}

static inline const char *node_string(const struct json_node *node)
{
	return node_is(node, NODE_STRING) ? node->string : "";
}

static inline size_t node_length(const struct json_node *array)
{
	return node_is(array, NODE_ARRAY) ? array->count : 0;
}

/* The child of @parent behind @child, or the first if that is NULL. */
static inline struct json_node *node_next(struct json_node *parent, enum node_type type,
					  struct json_node *child)
{
	if (!child && !node_is(parent, type))
		return NULL;
	child = child ? child + child->span : parent + 1;
	return child < parent + parent->span ? child : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare */
#define for_each_child(child, parent, type)                              \
	for (struct json_node *child##_parent = (parent), *child = NULL; \
	     (child = node_next(child##_parent, type, child));)
#define for_each_element(child, array) for_each_child (child, array, NODE_ARRAY)
#define for_each_member(child, object) for_each_child (child, object, NODE_OBJECT)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool node_is_named(const struct json_node *node, const char *name)
{
	if (__builtin_constant_p(strlen(name)))
		return node->name_size == strlen(name) && !memcmp(node->name, name, strlen(name));
	/* Names are short and mostly differ at once, so a call would cost more than the loop. */
	for (const char *own = node->name; *own == *name; own++, name++)
		if (!*name)
			return true;
	return false;
}

/* Of members with the same name, the last counts. */
__attribute__((always_inline)) static inline struct json_node *node_get(struct json_node *object,
									const char *name)
{
	struct json_node *found = NULL;

	for_each_member (member, object)
		if (node_is_named(member, name))
			found = member;
	return found;
}

static inline const char *node_string_at(struct json_node *object, const char *name)
{
	return node_string(node_get(object, name));
}
