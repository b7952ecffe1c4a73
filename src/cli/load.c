// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/load.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/log_names.h"
#include "cli/page_keys.h"
#include "collect/perfdata/perfdata.h"
#include "log/log.h"
#include "log/query.h"
#include "log/repeats.h"
#include "profile/coverage.h"
#include "track/debug_store.h"
#include "util/clock.h"
#include "util/text.h"

#define KEY_LIST_BYTES 256
#define MAX_LOGGED_EVENTS 1024
#define MAX_NAMED_STRAYS 5

struct loader {
	const struct options *options;
	struct loaded *loaded;
	struct error *err;
	const struct time_range *range;
	struct coverage coverage;
	struct inputs inputs;
	struct repeats repeats;
	struct log_names names;
	struct log_query query;
	struct page_totals totals;
	uint64_t strays; /* files in folders that are neither logs nor recordings */
	uint64_t used, outside, of_other_hosts; /* dumps and recordings */
	struct command_run launch;		/* if all that was read is of one */
	bool said_no_stacks, adopted, has_recording;
};

void loaded_release(struct loaded *loaded)
{
	pipeline_free(loaded->pipeline);
	profile_free(loaded->profile);
	profile_free(loaded->totals);
	view_free(loaded->view);
	*loaded = (struct loaded){ 0 };
}

int loaded_init(struct loaded *loaded, const struct options *options,
		const struct view_options *view, struct error *err)
{
	int result = (options->type	  ? layout_view_new :
		      loaded->for_listing ? listing_view_new :
					    view_new)(view, &loaded->view, err);

	if (!result &&
	    profile_new((options->format->is_page ? page_shape : view_shape)(loaded->view),
			&loaded->profile))
		return fail_memory(err);
	return result ?: pipeline_new(&options->agent, loaded->profile, &loaded->pipeline, err);
}

/* The dump's keys that are in @mask, in its own order, as -s takes them. */
static char *list_keys(const struct logged_dump *dump, unsigned int mask, char *buf)
{
	char *end = buf;

	*end = '\0';
	for (size_t i = 0; i < dump->order_count; i++)
		if (dump->keys & mask & KEY_BIT(dump->order[i]))
			end = stpcpy(stpcpy(end, end > buf ? "," : ""),
				     key_descs[dump->order[i]].name);
	return buf;
}

static bool has_samples(const struct profile *profile)
{
	for (size_t i = 0; i < profile->count; i++)
		if (dump_has_samples(&profile->dumps[i]))
			return true;
	return false;
}

/* Where the user chose no keys, goes on with those that all that was read has in common. */
static int adopt_keys(struct loader *loader, const struct logged_dump *dump)
{
	struct view_options view = loader->options->view;
	const struct profile *old = loader->loaded->profile;
	unsigned int possible = profile_has_rows(old) ? old->shape.keys : ~0U;
	enum key_choice choice = loader->loaded->key_choice;
	bool keeps_logged_keys = loader->loaded->keeps_logged_keys;
	char sort[KEY_LIST_BYTES];
	struct loaded fresh = { 0 };
	int result;

	/* A row for each instruction would leave too few samples in any to compare. */
	if (choice == KEYS_AS_LOGGED && dump->keys & KEY_BIT(KEY_CODE_ADDRESS))
		possible &= KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_DSO) |
			    KEY_BIT(KEY_SYM);
	if (choice != KEYS_FOR_TABLE)
		possible &= ~KEY_BIT(KEY_TIME);
	if (view.contention && old->shape.keys & ~dump->keys & KEY_BIT(KEY_APP_LINE))
		view.without_app_line = true;
	else if (loader->loaded->for_listing || view.sort || view.contention ||
		 !*list_keys(dump, possible, sort))
		return 0;
	else if (profile_has_rows(old))
		notice("the files differ in their keys; showing those that all have: %s", sort);
	view.sort = view.contention ? view.sort : sort;
	result = loaded_init(&fresh, loader->options, &view, loader->err);
	if (!result && profile_fold(fresh.profile, old, 1))
		result = fail_memory(loader->err);
	loaded_release(result ? &fresh : loader->loaded);
	fresh.key_choice = choice;
	fresh.keeps_logged_keys = keeps_logged_keys;
	if (!result)
		*loader->loaded = fresh;
	return result;
}

/* A view that only the dump's workloads can fill has no use for the keys of its rows. */
static int keep_logged_keys(struct loader *loader, const struct logged_dump *dump)
{
	struct profile *profile = loader->loaded->profile;
	unsigned int needed = view_shape(loader->loaded->view).keys;
	unsigned int spare = dump->keys & (profile_has_rows(profile) ? profile->shape.keys : ~0U);

	if (needed & ~dump->keys & WORKLOAD_KEYS)
		spare = 0;
	if (profile_set_keys(profile, needed | (spare & (KEY_BIT(KEY_PUBLIC_COUNT) - 1) &
						~KEY_BIT(KEY_TIME))))
		return fail_memory(loader->err);
	return 0;
}

static int check_keys(struct loader *loader, const char *name, const struct log *log,
		      const struct logged_dump *dump)
{
	struct hist_shape shape = loader->loaded->profile->shape;
	unsigned int missing = shape.keys & ~log_query_keys(dump, shape);
	char logged[KEY_LIST_BYTES];

	if (missing)
		return fail(
			loader->err, -ENOKEY,
			"%s, line %" PRIu64
			": the key '%s' was not logged; choose %s among host%s%s, or add it to the -s of `memlens run`",
			name, log_line_number(log), key_descs[__builtin_ctz(missing)].name,
			missing & -missing & shape.where->keys ? "for --where" : "with -s",
			dump->order_count ? "," : "", list_keys(dump, ~KEY_BIT(KEY_HOST), logged));
	if (loader->loaded->view->stacks && dump->has_rows && !dump->has_stacks &&
	    !loader->said_no_stacks) {
		notice("%s holds no call stacks; `memlens run` logs them with -g", name);
		loader->said_no_stacks = true;
	}
	return 0;
}

static int add_dump(struct loader *loader, const char *name, const struct log *log,
		    struct logged_dump *dump)
{
	struct hist_shape shape = loader->loaded->profile->shape;
	bool is_page = loader->options->format->is_page;
	int result, event;

	if (!log_query_wants(dump, shape)) {
		loader->of_other_hosts++;
		return 0;
	}
	result = repeats_check_dump(&loader->repeats, dump);
	if (result)
		return result < 0 ? fail_memory(loader->err) : 0;
	if (dump->event.weighted && !loader->options->agent.sampler.weigh)
		return fail(
			loader->err, -EINVAL,
			"%s was logged with latency weights, which cannot be taken out; leave out --weight count, or log with it",
			name);
	if (shape.keys & ~shape.hidden_keys & ~log_query_keys(dump, shape) ||
	    (loader->loaded->key_choice == KEYS_AS_LOGGED && !loader->adopted &&
	     !profile_has_rows(loader->loaded->profile)))
		result = adopt_keys(loader, dump);
	loader->adopted |= dump->has_rows;
	if (!result && loader->loaded->keeps_logged_keys)
		result = keep_logged_keys(loader, dump);
	if (!result && is_page &&
	    page_fit_dump(loader->loaded->profile, &loader->options->view, dump))
		return fail_memory(loader->err);
	result = result ?: check_keys(loader, name, log, dump);
	result = result ?: log_names_apply(&loader->names, dump, loader->err);
	if (result)
		return result;
	event = log_query_add(&loader->query, dump, loader->loaded->profile);
	if (event < 0 || coverage_add(&loader->coverage, event, text_in(dump->host), dump->end_ns,
				      dump->seconds))
		return fail_memory(loader->err);
	if (is_page && page_totals_add(&loader->totals, loader->loaded->profile->shape, dump))
		return fail_memory(loader->err);
	if (event >= MAX_LOGGED_EVENTS)
		return fail(loader->err, -E2BIG,
			    "%s takes the number of events past the limit of %d; read fewer logs",
			    name, MAX_LOGGED_EVENTS);
	if (!loader->used)
		loader->launch = dump->launch;
	if (loader->launch.start_ms != dump->launch.start_ms)
		loader->launch.start_ms = 0;
	loader->used++;
	return 0;
}

static int load_log(struct loader *loader, const struct input_file *file)
{
	struct logged_dump dump;
	struct log *log;
	int result = log_new(file, &log, loader->err);

	if (result)
		return result;
	repeats_begin_file(&loader->repeats);
	while (!result && (result = log_next(log, &dump, loader->err)) > 0)
		result = add_dump(loader, file->name, log, &dump);
	loader->outside += log_outside(log);
	log_free(log);
	return result;
}

static int cover_recording(struct loader *loader, const struct perfdata *perfdata)
{
	const struct recording *recording = perfdata_recording(perfdata);
	char buf[MAX_HOST_NAME];
	const struct text *host = text_escape(recording->host, TEXT_NAME, buf, sizeof(buf));

	for (size_t i = 0; i < recording->event_count; i++)
		if (coverage_add(&loader->coverage, recording->events[i], host, recording->end_ns,
				 recording->seconds))
			return fail_memory(loader->err);
	loader->launch.start_ms = 0;
	loader->used++;
	return 0;
}

static bool is_of_this_boot(const struct recording *recording, int fd)
{
	uint64_t boot = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	struct utsname system;
	struct stat st;

	return !uname(&system) && !strcmp(system.nodename, recording->host) &&
	       !strcmp(system.release, recording->release) && !fstat(fd, &st) &&
	       (uint64_t)st.st_mtime >= boot / NS_PER_SECOND;
}

static int load_recording(struct loader *loader, const struct input_file *file)
{
	struct pipeline *pipeline = loader->loaded->pipeline;
	struct perfdata *perfdata;
	const char *host;
	int result = perfdata_new(file, &perfdata, loader->err);

	if (result)
		return result;
	result = loader->inputs.count > 1 ? repeats_check_recording(&loader->repeats, file->fd) : 0;
	if (result) {
		perfdata_free(perfdata);
		if (result < 0)
			return fail_memory(loader->err);
		notice("%s repeats a recording that was read already; it counts once", file->name);
		return 0;
	}
	host = perfdata_recording(perfdata)->host;
	loader->has_recording = true;
	if (loader->options->format->is_page &&
	    page_fit_recording(loader->loaded->profile, &loader->options->view))
		result = fail_memory(loader->err);
	result = result ?: pipeline_begin(pipeline, NULL, *host ? host : NULL, loader->err);
	pipeline_use_recording(pipeline, perfdata_recording(perfdata));
	if (!result && is_of_this_boot(perfdata_recording(perfdata), file->fd))
		resolver_sideband(pipeline_resolver(pipeline),
				  &(struct sideband){ SIDEBAND_THIS_BOOT });
	result = result ?: perfdata_read(perfdata, pipeline_sink(pipeline), loader->err);
	if (!result)
		resolver_flush(pipeline_resolver(pipeline), true);
	result = result ?: cover_recording(loader, perfdata);
	perfdata_free(perfdata);
	return result;
}

static void ignore_once(int signal)
{
}

/* Ctrl-C is how `perf record -o - | memlens report -` ends, and it reaches both. */
static int load_piped_recording(struct loader *loader, const struct input_file *file)
{
	const struct sigaction once = { .sa_handler = ignore_once,
					.sa_flags = SA_RESETHAND | SA_RESTART };
	struct sigaction before;
	int result;

	sigaction(SIGINT, &once, &before);
	result = load_recording(loader, file);
	sigaction(SIGINT, &before, NULL);
	return result;
}

static int read_head(struct input_file *file, char head[PERFDATA_MAGIC_BYTES])
{
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(file->fd, head + file->head_size,
					      PERFDATA_MAGIC_BYTES - file->head_size))) > 0)
		file->head_size += got;
	return got ? -errno : 0;
}

static bool is_same_file(int fd, const char *path)
{
	struct stat opened, named;

	return path && !fstat(fd, &opened) && S_ISREG(opened.st_mode) && !stat(path, &named) &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static int refuse_output(struct loader *loader, const char *name)
{
	return fail_usage(loader->err,
			  "-o would overwrite %s, which is an input; name another file", name);
}

/* A folder holds other files too. One of them is no reason to withhold the logs beside it. */
static int skip_stray(struct loader *loader, bool unreadable)
{
	error_prefix(loader->err, "warning: skipped a file: ");
	if (unreadable || ++loader->strays <= MAX_NAMED_STRAYS)
		notice_error(loader->err);
	return 0;
}

static int load_file(struct loader *loader, const struct input *input)
{
	const char *path = input->path;
	bool is_stdin = !strcmp(path, "-");
	char head[PERFDATA_MAGIC_BYTES];
	struct input_file file = {
		.fd = is_stdin ? STDIN_FILENO :
				 open(path, O_RDONLY | O_CLOEXEC | (input->found ? O_NONBLOCK : 0)),
		.name = is_stdin ? "standard input" : path,
		.head = head,
		.since_ns = loader->range->since_ns,
		.until_ns = loader->range->until_ns,
		.needs = key_needs(hist_shape_keys(loader->loaded->profile->shape)),
		.weigh = loader->options->agent.sampler.weigh,
	};
	int result = file.fd < 0 ? -errno : read_head(&file, head);
	bool recorded = !result && perfdata_recognise(file.head, file.head_size);
	bool is_output = is_same_file(file.fd, loader->options->output.path);

	if (is_output && !input->found)
		result = refuse_output(loader, file.name);
	else if (recorded && isatty(STDERR_FILENO) && lseek(file.fd, 0, SEEK_CUR) < 0)
		result = load_piped_recording(loader, &file);
	else if (recorded || result == -EISDIR)
		result = load_recording(loader, &file);
	else if (result)
		input_fail(file.name, result, loader->err);
	else if (file.head_size)
		result = load_log(loader, &file);
	else if (!input->found)
		notice("warning: %s is empty", file.name);
	if (is_output && !result && file.head_size)
		result = refuse_output(loader, file.name);
	else if (input->found && (result == -ENOMSG || result == -EILSEQ || file.fd < 0))
		result = is_output ? 0 : skip_stray(loader, file.fd < 0);
	if (!is_stdin && file.fd >= 0)
		close(file.fd);
	return result;
}

static void warn_of_mixed_costs(const struct profile *profile)
{
	for (size_t i = 0; i < profile->count; i++)
		if (profile->dumps[i].mixed_costs)
			notice("warning: event %s was weighed in different ways (--weight, or perf's -W and -d), so its costs do not add up; read such files apart",
			       profile->dumps[i].event.name.escaped);
}

/* The one with the most samples that a debug file or another copy could name, or NULL. */
static const struct unnamed_object *most_wanted_file(const struct profile *profile)
{
	const struct unnamed_object *object, *found = NULL;
	double most = 0;

	for (size_t i = 0; i < profile->count; i++) {
		for (size_t at = 0; (object = hashset_next(&profile->dumps[i].objects.set, &at));) {
			double samples = object->samples[UNNAMED_NO_SYMBOL] +
					 object->samples[UNNAMED_NO_FILE] +
					 object->samples[UNNAMED_OTHER_BUILD];

			if (object->build_id[0] && samples > most) {
				most = samples;
				found = object;
			}
		}
	}
	return found;
}

/* A child makes the downloads, and what libdebuginfod says there goes nowhere. */
static void explain_servers(const struct profile *profile)
{
	const struct unnamed_object *object =
		debug_store_has_servers() ? most_wanted_file(profile) : NULL;
	const char *problem = debug_store_problem();

	if (problem)
		notice("warning: DEBUGINFOD_URLS is ignored: %s; install libdebuginfod", problem);
	else if (object)
		notice("debuginfod did not name all of %s; to see why, run `debuginfod-find -v debuginfo %s`",
		       text_chars(object->dso), object->build_id);
}

int load_files_within(struct loaded *loaded, const struct options *options,
		      const struct time_range *range, char *const *paths, size_t count,
		      struct error *err)
{
	struct loader loader = { options, loaded, err, range, .names = { &options->agent } };
	int result;

	if (!loaded->may_download)
		unsetenv("DEBUGINFOD_URLS");
	result = inputs_list(&loader.inputs, paths, count, err);
	for (size_t i = 0; i < loader.inputs.count && !result; i++) {
		result = load_file(&loader, &loader.inputs.at[i]);
		if (!result && loader.used && !options->format->is_page)
			result = view_check_quantum(loaded->view, err);
	}
	if (loader.strays > MAX_NAMED_STRAYS)
		notice("warning: skipped %" PRIu64 " files in all that are no logs or recordings",
		       loader.strays);
	if (!result && !loader.used && !loader.outside && !loader.of_other_hosts)
		result = fail(err, -ENODATA, "found no whole dump and no recording to read");
	if (!result && log_query_finish(&loader.query, loaded->profile))
		result = fail_memory(err);
	if (!result && !loader.has_recording && page_totals_finish(&loader.totals, &loaded->totals))
		result = fail_memory(err);
	if (!result && (loader.used || loader.of_other_hosts) && options->view.where_count &&
	    !has_samples(loaded->profile))
		notice("nothing matches --where; a pattern is for the whole value, so a part needs stars, as in 'cgroup=*shop*'");
	else if (!result && !loader.used)
		time_range_notice_empty(range, loader.outside);
	if (!result) {
		coverage_apply(&loader.coverage, loaded->profile);
		if (!range->since_ns && !range->until_ns)
			loaded->profile->launch = loader.launch;
		warn_of_mixed_costs(loaded->profile);
		explain_servers(loaded->profile);
		repeats_report(&loader.repeats);
	}
	inputs_release(&loader.inputs);
	repeats_release(&loader.repeats);
	log_names_release(&loader.names);
	log_query_release(&loader.query);
	page_totals_release(&loader.totals);
	coverage_release(&loader.coverage);
	return result;
}

int load_files(struct loaded *loaded, const struct options *options, char *const *paths,
	       size_t count, struct error *err)
{
	struct time_range range;
	int result = time_range_from_limits(options->since, options->until,
					    clock_ns(CLOCK_REALTIME), &range, err);

	return result ?: load_files_within(loaded, options, &range, paths, count, err);
}
