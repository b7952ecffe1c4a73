// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/expr.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/variable.h"
#include "util/array.h"

#define SHOWN_BYTES 60 /* on each side of a caret */

enum token { TOKEN_END, TOKEN_NUMBER, TOKEN_WORD, TOKEN_BINARY, TOKEN_PUNCTUATION };

struct infix {
	const char *text;
	int level; /* higher binds tighter */
	enum opcode opcode;
};

struct expr_parser {
	struct expr *expr;
	struct literals *literals;
	struct error *err;
	unsigned int depth;
	char *spare; /* the unused part of expr->spellings */
	/* The token at hand. */
	enum token token;
	const char *start, *end;
	double number;
	const char *word;
	const struct infix *binary;
};

struct builtin {
	const char *name;
	int (*parse)(struct expr_parser *parser, enum opcode opcode);
	enum opcode opcode;
};

static const struct infix binaries[] = {
	{ "|", 1, DO_OR },	 { "^", 2, DO_XOR },	   { "&", 3, DO_AND },
	{ "<=", 4, DO_AT_MOST }, { ">=", 4, DO_AT_LEAST }, { "==", 4, DO_EQUAL },
	{ "!=", 4, DO_UNEQUAL }, { "<", 4, DO_LESS },	   { ">", 4, DO_GREATER },
	{ "+", 5, DO_ADD },	 { "-", 5, DO_SUBTRACT },  { "*", 6, DO_MULTIPLY },
	{ "/", 6, DO_DIVIDE },	 { "%", 6, DO_REMAINDER },
};

static int parse_choice(struct expr_parser *parser);

int expr_point(const struct expr *expr, size_t at, struct error *err)
{
	size_t skipped = at > SHOWN_BYTES ? at - SHOWN_BYTES : 0;
	const char *cut = skipped ? "..." : "";
	char shown[2 * SHOWN_BYTES + 1];

	snprintf(shown, sizeof(shown), "%s", expr->text + skipped);
	for (char *c = shown; *c; c++)
		if (isspace((unsigned char)*c))
			*c = ' ';
	error_append(err, "\n  %s%s%s\n  %*s", cut, shown,
		     expr->text[skipped + strlen(shown)] ? "..." : "",
		     (int)(strlen(cut) + at - skipped + 1), "^");
	return -EINVAL;
}

static int refuse(struct expr_parser *parser, const char *why)
{
	error_format(parser->err, false, "%s", why);
	return expr_point(parser->expr, parser->start - parser->expr->text, parser->err);
}

size_t expr_scan_number(const char *text, double *value)
{
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '.']))
		return 0;
	/* To perf, 0x10 is a name. */
	if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x') {
		*value = 0;
		return 1;
	}
	*value = strtod(text, &end);
	return end - text;
}

/* Between the two @ of an event, perf's own files leave = unescaped, and its build mends them. */
static size_t word_length(const char *text)
{
	const char *at = text + (*text == '#');

	for (bool in_event = false;; at++) {
		in_event ^= *at == '@';
		if (at[0] == '\\' && at[1] && strchr("-,=", at[1]))
			at++;
		else if (in_event && at[0] == '=' && at[1] != '=')
			continue;
		else if (!*at || !isascii(*at) || !(isalnum(*at) || strchr("_.:@?", *at)))
			return at - text;
	}
}

static void take_word(struct expr_parser *parser, size_t length)
{
	parser->token = TOKEN_WORD;
	parser->end = parser->start + length;
	parser->word = parser->spare;
	for (const char *at = parser->start; at < parser->end; at++)
		if (*at != '\\')
			*parser->spare++ = *at;
	*parser->spare++ = '\0';
}

/* Reads the next token. The longer reading wins: 1e-3 is a number and 4k_alias a name. */
static int advance(struct expr_parser *parser)
{
	const char *at = parser->end + strspn(parser->end, " \t\n\v\f\r");
	size_t number = expr_scan_number(at, &parser->number), word = word_length(at);

	parser->start = at;
	if (word > number) {
		take_word(parser, word);
		return 0;
	}
	if (number) {
		parser->token = TOKEN_NUMBER;
		parser->end = at + number;
		return isinf(parser->number) ? refuse(parser, "this number is too large") : 0;
	}
	if (!strncmp(at, "&&", 2) || !strncmp(at, "||", 2))
		return refuse(parser,
			      "unexpected character: & and | are logical already; write one");
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++) {
		if (!strncmp(at, binaries[i].text, strlen(binaries[i].text))) {
			parser->token = TOKEN_BINARY;
			parser->binary = &binaries[i];
			parser->end = at + strlen(binaries[i].text);
			return 0;
		}
	}
	if (*at == '\\')
		return refuse(parser, "unexpected character: a backslash escapes only - , and =");
	if (*at == '=')
		return refuse(parser,
			      "unexpected character: compare with ==, or write \\= in a name");
	if (!strchr("(),", *at))
		return refuse(parser, "unknown character");
	parser->token = *at ? TOKEN_PUNCTUATION : TOKEN_END;
	parser->end = at + !!*at;
	return 0;
}

static bool at_word(const struct expr_parser *parser, const char *word)
{
	return parser->token == TOKEN_WORD && !strcasecmp(parser->word, word);
}

static int emit(struct expr_parser *parser, struct step step)
{
	return bytecode_add(&parser->expr->code, step) ? fail_memory(parser->err) : 0;
}

static int emit_number(struct expr_parser *parser, double number)
{
	return emit(parser, (struct step){ DO_NUMBER, .number = number });
}

static int emit_name(struct expr_parser *parser, const char *word, const char *start)
{
	struct expr *expr = parser->expr;

	if (array_reserve(&expr->names, &expr->name_capacity, expr->name_count + 1,
			  sizeof(*expr->names)))
		return fail_memory(parser->err);
	expr->names[expr->name_count] = (struct expr_name){
		.text = word,
		.at = start - expr->text,
		.variable = variable_find(word),
	};
	return emit(parser, (struct step){ DO_NAME, .index = expr->name_count++ });
}

static int parse_pair(struct expr_parser *parser, enum opcode opcode)
{
	int ret = parse_choice(parser);

	if (ret)
		return ret;
	if (*parser->start != ',')
		return refuse(parser, "expected ',' and a second argument");
	return advance(parser) ?: parse_choice(parser) ?: emit(parser, (struct step){ opcode });
}

static int parse_event(struct expr_parser *parser, enum opcode opcode)
{
	if (parser->token != TOKEN_WORD)
		return refuse(parser, "expected a name");
	if (opcode == DO_IS_DEFINED && variable_find(parser->word) < 0) {
		parser->expr->tests_events = true;
		return emit_number(parser, 0) ?: advance(parser);
	}
	return emit_name(parser, parser->word, parser->start) ?:
		       emit(parser, (struct step){ opcode })  ?:
								advance(parser);
}

static int parse_cpu_id(struct expr_parser *parser, enum opcode unused)
{
	if (parser->token != TOKEN_WORD)
		return refuse(parser, "expected a CPU, such as GenuineIntel\\-6\\-8F");
	return emit_number(parser, literal_is_cpu(parser->literals, parser->word)) ?:
										     advance(parser);
}

static const struct builtin functions[] = {
	{ "min", parse_pair, DO_MIN },
	{ "max", parse_pair, DO_MAX },
	{ "d_ratio", parse_pair, DO_RATIO },
	{ "has_event", parse_event, DO_IS_DEFINED },
	{ "source_count", parse_event, DO_COUNT_SOURCES },
	{ "aggr_nr", parse_event, DO_COUNT_SOURCES },
	{ "strcmp_cpuid_str", parse_cpu_id },
};

/* The only way into recursion. @function is NULL for plain parentheses. */
static int parse_parentheses(struct expr_parser *parser, const struct builtin *function)
{
	int ret;

	if (++parser->depth > MAX_NESTING)
		return refuse(parser,
			      "nesting is deeper than the limit of 1000; split the expression");
	ret = advance(parser)  ?:
		      function ? function->parse(parser, function->opcode) :
				 parse_choice(parser);
	if (ret)
		return ret;
	parser->depth--;
	return *parser->start == ')' ? advance(parser) : refuse(parser, "expected ')'");
}

static int parse_literal(struct expr_parser *parser)
{
	double value;

	if (!literal_value(parser->literals, parser->word, &value))
		return emit_number(parser, value) ?: advance(parser);
	error_format(parser->err, false, "unknown literal '%.80s'; did you mean '%s'?",
		     parser->word, literal_nearest(parser->word));
	return refuse(parser, parser->err->text);
}

static int parse_name_or_call(struct expr_parser *parser)
{
	const char *word = parser->word, *start = parser->start;
	int ret = advance(parser);

	if (ret)
		return ret;
	if (*parser->start != '(')
		return emit_name(parser, word, start);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcasecmp(word, functions[i].name))
			return parse_parentheses(parser, &functions[i]);
	parser->start = start;
	return refuse(
		parser,
		"unknown function; there are min, max, d_ratio, has_event, source_count, aggr_nr and strcmp_cpuid_str");
}

static int parse_operand(struct expr_parser *parser)
{
	if (*parser->start == '(')
		return parse_parentheses(parser, NULL);
	if (*parser->start == '#')
		return parse_literal(parser);
	if (parser->token == TOKEN_NUMBER)
		return emit_number(parser, parser->number) ?: advance(parser);
	if (at_word(parser, "NaN"))
		return emit_number(parser, NAN) ?: advance(parser);
	if (parser->token != TOKEN_WORD || at_word(parser, "if") || at_word(parser, "else"))
		return refuse(parser, "expected a number, a name or '('");
	return parse_name_or_call(parser);
}

/* Parses operands joined by operators that bind tighter than @level. */
static int parse_above(struct expr_parser *parser, int level)
{
	bool negative = false;
	int ret = 0;

	for (; !ret && *parser->start == '-'; negative = !negative)
		ret = advance(parser);
	ret = ret ?: parse_operand(parser);
	if (!ret && negative)
		ret = emit(parser, (struct step){ DO_NEGATE });
	while (!ret && parser->token == TOKEN_BINARY && parser->binary->level > level) {
		const struct infix *binary = parser->binary;

		ret = advance(parser)				 ?:
			      parse_above(parser, binary->level) ?:
			      emit(parser, (struct step){ binary->opcode });
	}
	return ret;
}

/* Marks only the first of the names from @first on; expr_parse() spreads the marks. */
static void mark_dead(struct expr *expr, size_t first)
{
	if (first < expr->name_count)
		expr->names[first].dead_until = expr->name_count;
}

/* Where a chain of `A if C else` stands. */
struct conditional {
	size_t first_step, first_name; /* of the latest A */
	size_t last_exit; /* the jumps to the end, each pointing to the one before; 0 ends them */
	size_t dead_from; /* the first name behind a C that always holds */
};

/*
 * Parses `if C else`. A has been emitted already, but must run only when C holds:
 *
 *	jump c;  a: A;  jump end;  c: C;  jump_if a;  B;  end:
 */
static int parse_condition(struct expr_parser *parser, struct conditional *choice)
{
	struct expr *expr = parser->expr;
	struct bytecode *code = &expr->code;
	size_t names = expr->name_count, condition = code->count + 1;
	int ret = emit(parser, (struct step){ DO_JUMP, .index = choice->last_exit });

	if (ret)
		return ret;
	choice->last_exit = condition - 1;
	code->steps[choice->first_step] = (struct step){ DO_JUMP, .index = condition };
	code->height--;
	ret = advance(parser) ?: parse_above(parser, 0);
	if (ret)
		return ret;
	if (!at_word(parser, "else"))
		return refuse(parser, "expected 'else'");
	if (names == expr->name_count) {
		if (bytecode_fold(code, condition) != 0)
			choice->dead_from = MIN(choice->dead_from, names);
		else
			mark_dead(expr, choice->first_name);
	}
	return emit(parser, (struct step){ DO_JUMP_IF, .index = choice->first_step + 1 }) ?:
		       advance(parser);
}

static int parse_choice(struct expr_parser *parser)
{
	struct bytecode *code = &parser->expr->code;
	struct conditional choice = { .dead_from = SIZE_MAX };
	int ret;

	do {
		choice.first_step = code->count;
		choice.first_name = parser->expr->name_count;
		ret = emit(parser, (struct step){ DO_NOTHING }) ?: parse_above(parser, 0);
	} while (!ret && at_word(parser, "if") && !(ret = parse_condition(parser, &choice)));
	while (choice.last_exit) {
		struct step *jump = &code->steps[choice.last_exit];

		choice.last_exit = jump->index;
		jump->index = code->count;
	}
	mark_dead(parser->expr, choice.dead_from);
	return ret;
}

int expr_parse(const char *text, struct literals *literals, struct expr *expr, struct error *err)
{
	struct expr_parser parser = { .expr = expr, .literals = literals, .err = err };
	size_t length = strlen(text), dead_until = 0;
	int ret;

	if (length > MAX_EXPRESSION_BYTES)
		return fail(err, -EINVAL,
			    "the expression is longer than the limit of 1 MiB; split it");
	parser.end = expr->text = strdup(text);
	parser.spare = expr->spellings = malloc(2 * length + 1);
	if (!expr->text || !expr->spellings)
		return fail_memory(err);
	ret = advance(&parser) ?: parse_choice(&parser);
	if (ret)
		return ret;
	if (*parser.start == ',')
		return refuse(
			&parser,
			"expected an operator; define one metric at a time, or write \\, in a name");
	if (parser.token != TOKEN_END)
		return refuse(&parser, *parser.start == ')' ? "this ')' closes nothing" :
							      "expected an operator");
	expr->code.height = 0;
	for (size_t i = 0; i < expr->name_count; i++) {
		dead_until = MAX(dead_until, expr->names[i].dead_until);
		expr->names[i].dead = i < dead_until;
	}
	return 0;
}

void expr_release(struct expr *expr)
{
	bytecode_release(&expr->code);
	free(expr->names);
	free(expr->spellings);
	free(expr->text);
}
