// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/json_tree.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <unistr.h>

#include "util/array.h"
#include "util/hashset.h"

#define MAX_DEPTH 2048
#define EXACT_DIGITS 18 /* fit an int64_t, which is then rounded once, as strtod() does */
#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* Each step returns where it stopped in the text, or NULL after it has set .error. */
struct json_parser {
	struct json_tree *tree;
	const char *end;
	char *strings; /* where the next one goes. None is longer than its text */
	size_t count, most;
	int error;
};

static const char *refuse(struct json_parser *parser, const char *at, const char *flaw)
{
	parser->error = -EINVAL;
	parser->tree->flaw = at < parser->end ? flaw : "it stops short";
	return NULL;
}

static inline const char *skip_space(const char *at)
{
	while ((uint8_t)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* The UTF-16 unit that \uXXXX at @at stands for, or 0. */
static ucs4_t read_unit(const char *at)
{
	char hex[5] = "";

	if (at[0] != '\\' || at[1] != 'u')
		return 0;
	memcpy(hex, at + 2, 4);
	return strspn(hex, "0123456789abcdefABCDEF") == 4 ? strtoul(hex, NULL, 16) : 0;
}

/* Copies one character that is an escape, or is not printable ASCII. */
static const char *copy_special(struct json_parser *parser, const char *at)
{
	static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *escape = at[1] ? strchr(escapes, at[1]) : NULL;
	ucs4_t c = read_unit(at), low;
	int taken = 6, written;

	if (*at != '\\') {
		taken = (uint8_t)*at < ' ' ? -1 : u8_mbtoucr(&c, (const uint8_t *)at, 4);
	} else if (escape) {
		c = (uint8_t)meanings[escape - escapes];
		taken = 2;
	} else if (c >> 10 == 0xd800 >> 10 && (low = read_unit(at + 6)) >> 10 == 0xdc00 >> 10) {
		c = 0x10000 + ((c & 0x3ff) << 10) + (low & 0x3ff);
		taken = 12;
	}
	written = taken > 0 && c ? u8_uctomb((uint8_t *)parser->strings, c, 4) : -1;
	if (written < 0)
		return refuse(parser, at,
			      "a string has a control character, a bad escape or invalid UTF-8");
	parser->strings += written;
	return at + taken;
}

/* Copies the string whose first character is at @at. Clears *@printable unless it is so. */
static inline const char *copy_string(struct json_parser *parser, const char *at, bool *printable)
{
	char *to = parser->strings;

	for (;;) {
		uint64_t word, stops;

		memcpy(&word, at, sizeof(word));
		memcpy(to, &word, sizeof(word));
		word = le64toh(word);
		/* The lowest top bit marks a quote, a backslash, or a byte outside ' ' to '~'. */
		stops = (((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
			 ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1)) | (word - EACH_BYTE(' ')) |
			 (word + EACH_BYTE(1))) &
			EACH_BYTE(0x80);
		if (!stops) {
			at += sizeof(word);
			to += sizeof(word);
			continue;
		}
		at += __builtin_ctzll(stops) / 8;
		to += __builtin_ctzll(stops) / 8;
		if (*at == '"')
			break;
		*printable = false;
		parser->strings = to;
		at = copy_special(parser, at);
		if (!at)
			return NULL;
		to = parser->strings;
	}
	*to = '\0';
	parser->strings = to + 1;
	return at + 1;
}

static inline const char *parse_number(struct json_parser *parser, const char *start,
				       double *number)
{
	const char *digits = start + (*start == '-'), *at = digits;
	uint64_t whole = 0;
	char *end;

	for (; is_digit(*at); at++)
		whole = 10 * whole + (*at - '0');
	if (at == digits || (*digits == '0' && at > digits + 1))
		return refuse(parser, at, "it has something that is no JSON value");
	if (*at != '.' && (*at | 0x20) != 'e' && at - start <= EXACT_DIGITS) {
		*number = digits > start ? -(double)(int64_t)whole : (double)(int64_t)whole;
		return at;
	}
	*number = strtod(start, &end);
	if ((*at == '.' && !is_digit(at[1])) || !isfinite(*number))
		return refuse(parser, at + 1, "a number is malformed or too large");
	return end;
}

static const char *parse_word(struct json_parser *parser, const char *at, struct json_node *node)
{
	static const char *const words[] = {
		[NODE_NULL] = "null", [NODE_FALSE] = "false", [NODE_TRUE] = "true"
	};

	for (node->type = 0; node->type < ARRAY_SIZE(words); node->type++)
		if (!strncmp(at, words[node->type], strlen(words[node->type])))
			return at + strlen(words[node->type]);
	return refuse(parser, at, "it has something that is no JSON value");
}

static inline struct json_node *add_node(struct json_parser *parser)
{
	struct json_tree *tree = parser->tree;

	if (parser->count == parser->most)
		parser->error = -E2BIG;
	else if (parser->count < tree->capacity ||
		 !(parser->error = array_reserve(&tree->nodes, &tree->capacity, parser->count + 1,
						 sizeof(*tree->nodes))))
		return &tree->nodes[parser->count++];
	return NULL;
}

static inline const char *parse_name(struct json_parser *parser, const char *at,
				     struct json_node *node)
{
	if (*at != '"')
		return refuse(parser, at, "a member has no name");
	node->name = parser->strings;
	at = copy_string(parser, at + 1, &(bool){ 0 });
	if (!at)
		return NULL;
	node->name_size = MIN(parser->strings - 1 - node->name, UINT16_MAX);
	at = skip_space(at);
	return *at == ':' ? skip_space(at + 1) : refuse(parser, at, "a colon is missing");
}

static const char *parse_children(struct json_parser *parser, const char *at, unsigned int depth);

/* Fills @node, which is the last so far. */
static inline const char *parse_value(struct json_parser *parser, const char *at,
				      struct json_node *node, unsigned int depth)
{
	if (is_digit(*at) || *at == '-') {
		node->type = NODE_NUMBER;
		return parse_number(parser, at, &node->number);
	}
	if (*at == '"') {
		node->type = NODE_STRING;
		node->string = parser->strings;
		node->printable = true;
		return copy_string(parser, at + 1, &node->printable);
	}
	if (*at != '{' && *at != '[')
		return parse_word(parser, at, node);
	node->type = *at == '{' ? NODE_OBJECT : NODE_ARRAY;
	return depth < MAX_DEPTH ? parse_children(parser, at, depth + 1) :
				   refuse(parser, at, "it is nested too deeply");
}

static const char *parse_children(struct json_parser *parser, const char *at, unsigned int depth)
{
	size_t parent = parser->count - 1, count = 0;
	char closing = *at == '{' ? '}' : ']';

	for (at = skip_space(at + 1); *at != closing; count++) {
		struct json_node *node;

		if (count && *at != ',')
			return refuse(parser, at, "a comma or a closing bracket is missing");
		at = count ? skip_space(at + 1) : at;
		node = add_node(parser);
		if (!node)
			return NULL;
		*node = (struct json_node){ "", .span = 1 };
		if (closing == '}')
			at = parse_name(parser, at, node);
		at = at ? parse_value(parser, at, node, depth) : NULL;
		if (!at)
			return NULL;
		at = skip_space(at);
	}
	parser->tree->nodes[parent].count = count;
	parser->tree->nodes[parent].span = parser->count - parent;
	return at + 1;
}

int json_tree_parse(struct json_tree *tree, const char *text, size_t size, size_t limit)
{
	struct json_parser parser = { tree, text + size,
				      .most = MIN(limit / sizeof(*tree->nodes), UINT32_MAX) };
	struct json_node *root;
	const char *end;

	buffer_clear(&tree->strings);
	parser.strings = buffer_reserve(&tree->strings, size + JSON_PADDING);
	root = parser.strings ? add_node(&parser) : NULL;
	if (!root)
		return parser.error ?: -ENOMEM;
	*root = (struct json_node){ "", .span = 1 };
	end = parse_value(&parser, skip_space(text), root, 0);
	tree->parsed = end ? end - text : 0;
	return parser.error;
}

void json_tree_release(struct json_tree *tree)
{
	free(tree->nodes);
	buffer_release(&tree->strings);
	*tree = (struct json_tree){ 0 };
}

/* Most names are short, and the word that they start in can be read whole. */
static inline uint64_t hash_name(const struct json_node *node)
{
	uint64_t word;

	if (!node->name_size || node->name_size >= sizeof(word))
		return hash_bytes(node->name, node->name_size, 0);
	memcpy(&word, node->name, sizeof(word));
	return hash_number(le64toh(word) << (64 - 8 * node->name_size));
}

static inline uint64_t hash_value(const struct json_node *node)
{
	uint64_t bits = 0;

	if (node->type >= NODE_ARRAY)
		return node_hash(node);
	if (node->type == NODE_STRING)
		return hash_bytes(node->string, strlen(node->string), 0);
	if (node->type == NODE_NUMBER)
		memcpy(&bits, &node->number, sizeof(bits));
	return hash_number(hash_number(bits) + node->type);
}

uint64_t node_hash(const struct json_node *node)
{
	uint64_t hash = hash_number(node->type + 1);

	if (node->type < NODE_ARRAY)
		return hash_value(node);
	for (const struct json_node *child = node + 1; child < node + node->span;
	     child += child->span) {
		if (node->type == NODE_ARRAY)
			hash = hash_number(hash_number(hash) + hash_value(child));
		else
			hash += hash_number(hash_number(hash_name(child) + hash_value(child)));
	}
	return hash;
}
