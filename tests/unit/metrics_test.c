// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "metric/metrics.h"

static const struct tally row = {
	.samples = 4,
	.period = 8,
	.cost = 200,
	.bucket[GROUP_OP][OP_LOAD] = 200,
	.bucket[GROUP_CACHE] = { [CACHE_L1] = 50, [CACHE_OTHER] = 150 },
	.bucket[GROUP_MEMORY] = { [MEMORY_RAM] = 120,
				  [MEMORY_REMOTE_RAM] = 30,
				  [MEMORY_OTHER] = 50 },
};
static const struct tally total = { 40, 80, 1000, .bucket[GROUP_CACHE][CACHE_L1] = 500 };
static const struct event event = { .measured = ALL_GROUPS & ~GROUP_BIT(GROUP_DTLB),
				    .weighted = true };
static const struct metric_row input = { &row, &total, &event, 2.5 };

/* The value of the last of @asked. Evaluates twice, since a run must leave nothing behind. */
static int evaluate(char *const *asked, size_t count, double *value, struct error *err)
{
	struct metric_value *values;
	struct metrics *metrics;
	int ret = metrics_new(&(struct metric_options){ asked, count }, &metrics, err);

	if (ret)
		return ret;
	values = calloc(metrics_count(metrics), sizeof(*values));
	metrics_evaluate(metrics, &(struct metric_row){ &total, &total, &event }, values);
	metrics_evaluate(metrics, &input, values);
	*value = values[metrics_count(metrics) - 1].value;
	free(values);
	metrics_free(metrics);
	return 0;
}

static int evaluate_text(const char *expression, double *value, struct error *err)
{
	char *asked;
	int ret;

	assert_true(asprintf(&asked, "x=%s", expression) > 0);
	ret = evaluate(&asked, 1, value, err);
	free(asked);
	return ret;
}

static void check_value(const char *expression, double expected)
{
	struct error err = { "" };
	double value = -12345;

	if (evaluate_text(expression, &value, &err) ||
	    (isnan(expected) ? !isnan(value) : value != expected)) {
		print_error("%.200s gave %g, not %g; %s\n", expression, value, expected, err.text);
		assert_true(false);
	}
}

static void check_error(const char *expression, const char *words)
{
	struct error err = { "" };
	double value;

	assert_int_equal(evaluate_text(expression, &value, &err), -EINVAL);
	assert_true(err.usage);
	if (!strstr(err.text, words))
		assert_string_equal(err.text, words);
}

struct example {
	const char *text;
	double value;
};

/* clang-format off */
static const struct example examples[] = {
	{ "1 + 2 * 3", 7 }, { "10 - 3 - 2", 5 }, { "16 / 4 / 2", 2 }, { "2 * 7 % 4", 2 },
	{ "1 - -4", 5 }, { "--4", 4 }, { "-2 + 3", 1 }, { "7.9 % 3.9", 1 }, { "-7 % 3", -1 },
	{ ".5 + 2.", 2.5 }, { "1e3", 1000 }, { "25e-2", 0.25 }, { "1E+2", 100 }, { "010", 10 },
	{ "2 | 4", 1 }, { "2 & 4", 1 }, { "2 ^ 4", 0 }, { "0.5 & 0.5", 1 },
	{ "1 | 1 ^ 1", 1 }, { "1 ^ 1 & 0", 1 }, { "0 & 0 < 1", 0 }, { "3 > 1 + 1", 1 },
	{ "3 > 2 > 1", 0 }, { "2 >= 2", 1 }, { "2 <= 1", 0 }, { "2 == 2", 1 }, { "2 != 2", 0 },
	{ "1 + 1 if 0 else 3", 3 }, { "1 if 0 else 2 if 0 else 3", 3 },
	{ "1 if 1 else 2 if 1 else 3", 1 }, { "1 if cost < 1 else 2 if cost else 3", 2 },
	{ "(1 if cost else 2) if (0 if cost else 1) else 4", 4 }, { "1 IF NaN ELSE 2", 1 },
	{ "min(1, 2) + MAX(3, 4)", 5 }, { "d_ratio(1, 4)", 0.25 }, { "d_ratio(1, 0)", 0 },
	{ "1 / 0", NAN }, { "1 % 0.5", NAN }, { "1 / (1 / 0)", NAN }, { "1e308 * 10", NAN },
	{ "1 / 0 if 0 else 2", 2 }, { "-9223372036854775808 % -1", 0 },
	{ "samples + period + cost + seconds", 214.5 }, { "duration_time", 2.5 },
	{ "Cost / TOTAL.cost", 0.2 }, { "cache.l1 / total.cache.L1", 0.1 },
	{ "memory.remote_ram", 30 }, { "cache.l2", 0 }, { "\tcost\r\n", 200 },
	{ "dtlb.miss", NAN }, { "total.dtlb.miss", NAN }, { "dtlb.miss > 0", NAN },
	{ "max(dtlb.miss, 0)", NAN }, { "min(0, dtlb.miss)", NAN }, { "0 * dtlb.miss", NAN },
	{ "dtlb.miss | 1", 1 }, { "dtlb.miss | 0", NAN }, { "dtlb.miss & 0", 0 },
	{ "dtlb.miss & 1", NAN }, { "dtlb.miss ^ 1", NAN },
	{ "has_event(cache.l1)", 1 }, { "has_event(dtlb.miss)", 0 }, { "source_count(cost)", 1 },
	{ "cycles if has_event(cycles) else 7", 7 }, { "aggr_nr(cost)", 1 },
	{ "7 if has_event(cpu@ev\\=0x3c\\,core\\=?@:k) == 0 else a\\-b", 7 },
	{ "strcmp_cpuid_str(Nobody\\-6\\-8F)", 0 }, { "strcmp_cpuid_str(0x1)", 0 },
	{ "#CORE_wide", 1 }, { "#num_packages <= #num_cores & #num_cores <= #num_cpus", 1 },
	{ "avg_latency", 25 }, { "dram_share", 0.75 }, { "remote_share", 0.15 },
	{ "hitm_share", 0 }, { "tlb_miss_share", NAN }, { "memory_bound", 1 },
};
/* clang-format on */

static void examples_have_their_values(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		check_value(examples[i].text, examples[i].value);
	check_value("#num_cpus_online", (double)sysconf(_SC_NPROCESSORS_ONLN));
}

static void mistakes_are_pointed_at(void **state)
{
	check_error("cost $ 2", "unknown character\n  cost $ 2\n       ^");
	check_error("cost\n\xc3\x97 2", "\n  cost \xc3\x97 2\n       ^");
	check_error("cost +", "or '('\n  cost +\n        ^");
	check_error("cost && 1", "\n  cost && 1\n       ^");
	check_error("", "expected a number");
	check_error("!cost", "unknown character");
	check_error("cost = 1", "compare with ==");
	check_error("cost\\", "backslash");
	check_error("(1", "expected ')'");
	check_error("1)", "closes nothing");
	check_error("1 2", "expected an operator");
	check_error("1 if 2", "expected 'else'");
	check_error("min(1)", "expected ','");
	check_error("min(1, 2, 3)", "expected ')'");
	check_error("sqrt(4)", "unknown function");
	check_error("1e999", "too large");
	check_error("0x10", "unknown name '0x10'");
	check_error("#smt_no", "did you mean '#smt_on'");
	check_error("1 + cahce.l1", "did you mean 'cache.l1'");
	check_error("remote_ram", "did you mean 'memory.remote_ram'");
	check_error("1 if 1 else avg_latancy", "did you mean 'avg_latency'");
}

/* Prints a random formula with only the parentheses that it needs, and returns its value. */
static double random_formula(FILE *out, uint64_t *seed, int depth, int loosest)
{
	static const char operators[] = "?|^&<>+-*";
	static const int levels[] = { 0, 1, 2, 3, 4, 4, 5, 5, 6 };
	int choice = (int)(next_random(seed) % ARRAY_SIZE(levels)), level = levels[choice];
	double a, b, c = 0;

	if (!depth || next_random(seed) % 5 == 0) {
		fprintf(out, "%s",
			(const char *[]){ "0", "1", "2", "cache.l2", "samples" }[choice % 5]);
		return (double[]){ 0, 1, 2, 0, 4 }[choice % 5];
	}
	fputs(level < loosest ? "(" : "", out);
	a = random_formula(out, seed, depth - 1, MAX(level, 1));
	fprintf(out, level ? " %c " : " if ", operators[choice]);
	b = random_formula(out, seed, depth - 1, level + 1);
	if (!level) {
		fputs(" else ", out);
		c = random_formula(out, seed, depth - 1, 0);
	}
	fputs(level < loosest ? ")" : "", out);
	return (double[]){ b ? a : c, a || b, !a != !b, a && b, (a < b),
			   (a > b),   a + b,  a - b,	a * b }[choice];
}

static void random_formulas_keep_precedence(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 1000; i++) {
		char *text;
		size_t size;
		FILE *out = open_memstream(&text, &size);
		double value = random_formula(out, &seed, 5, 0);

		fclose(out);
		check_value(text, value);
		free(text);
	}
}

static char *surround(const char *before, const char *middle, const char *after, size_t times)
{
	char *text = malloc(times * (strlen(before) + strlen(after)) + strlen(middle) + 1),
	     *at = text;

	for (size_t i = 0; i < times; i++)
		at = stpcpy(at, before);
	at = stpcpy(at, middle);
	for (size_t i = 0; i < times; i++)
		at = stpcpy(at, after);
	return text;
}

static void length_is_free_and_nesting_is_limited(void **state)
{
	static const struct {
		const char *before, *after;
		size_t times;
		double value;
		const char *error;
	} cases[] = {
		{ "samples+", "", 100000, 400001 },
		{ "-", "", 500001, -1 },
		{ "2 if op.exec else ", "", 50000, 1 },
		{ "(", ")", 1000, 1 },
		{ "0|0^1&0<0+1*(", ")", 1000, 1 },
		{ "(", ")", 1001, 0, "limit of 1000" },
		{ "min(1,", ")", 1001, 0, "limit of 1000" },
		{ "(", "", 500000, 0, "limit of 1000" },
		{ "1+", "", 600000, 0, "limit of 1 MiB" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = surround(cases[i].before, "1", cases[i].after, cases[i].times);

		if (cases[i].error)
			check_error(text, cases[i].error);
		else
			check_value(text, cases[i].value);
		free(text);
	}
}

/* Each link uses the one before twice, so computing any of them twice would never end. */
static int evaluate_chain(int links, bool backwards, double *value, struct error *err)
{
	char **asked = calloc(links + 2, sizeof(*asked));
	int ret;

	for (int i = 0; i <= links; i++)
		assert_true(asprintf(&asked[backwards ? links - i : i],
				     i ? "m%1$d=max(m%2$d, M%2$d) + 1" : "m%1$d=cost", i,
				     i - 1) > 0);
	assert_true(asprintf(&asked[links + 1], "m%d", links) > 0);
	ret = evaluate(asked, links + 2, value, err);
	for (int i = 0; i < links + 2; i++)
		free(asked[i]);
	free(asked);
	return ret;
}

static void chains_are_computed_once_and_limited(void **state)
{
	struct error err;
	double value = 0;

	assert_int_equal(evaluate_chain(1000, false, &value, &err), 0);
	assert_true(value == 1200);
	assert_int_equal(evaluate_chain(1000, true, &value, &err), 0);
	assert_int_equal(evaluate_chain(1001, false, &value, &err), -ELOOP);
	assert_int_equal(evaluate_chain(20000, true, &value, &err), -ELOOP);
	assert_non_null(strstr(err.text, "limit of 1000"));
}

static void cycles_are_refused_with_their_path(void **state)
{
	struct error err;
	double value = 0;

	assert_int_equal(evaluate((char *[]){ "a=A" }, 1, &value, &err), -ELOOP);
	assert_non_null(strstr(err.text, ": a -> a"));
	assert_int_equal(
		evaluate((char *[]){ "in=a", "a=b", "b=1 if 1 else c", "c=a" }, 4, &value, &err),
		-ELOOP);
	assert_non_null(strstr(err.text, ": a -> b -> c -> a"));
	assert_int_equal(
		evaluate((char *[]){ "l=d", "r=d*2", "d=cost", "top=l+r" }, 4, &value, &err), 0);
	assert_true(value == 600);
}

static void columns_are_scaled_marked_and_undefined(void **state)
{
	struct event unweighted = event;
	struct metric_value values[3];
	struct metrics *metrics;
	struct error err;

	assert_int_equal(
		metrics_new(&(struct metric_options){ (char *[]){ "AVG_latency, dram_share" }, 1 },
			    &metrics, &err),
		0);
	assert_int_equal(metrics_select(metrics, "dram_share", &err), 1);
	assert_int_equal(metrics_select(metrics, "hitm_share", &err), 2);
	assert_int_equal(metrics_select(metrics, "nothing", &err), -ENOENT);
	assert_string_equal(metrics_column(metrics, 0)->name, "avg_latency");
	assert_string_equal(metrics_column(metrics, 1)->unit, "%");
	unweighted.weighted = false;
	metrics_evaluate(metrics, &(struct metric_row){ &row, &total, &unweighted }, values);
	assert_true(isnan(values[0].value) && !values[0].crossed);
	assert_true(values[1].value == 75 && values[1].crossed);
	assert_true(values[2].value == 0 && !values[2].crossed);
	metrics_free(metrics);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(examples_have_their_values),
		cmocka_unit_test(mistakes_are_pointed_at),
		cmocka_unit_test(random_formulas_keep_precedence),
		cmocka_unit_test(length_is_free_and_nesting_is_limited),
		cmocka_unit_test(chains_are_computed_once_and_limited),
		cmocka_unit_test(cycles_are_refused_with_their_path),
		cmocka_unit_test(columns_are_scaled_marked_and_undefined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
