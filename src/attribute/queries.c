// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The resolver's answers about code, apart from samples: for probes, unwinding and annotations. */
#include <string.h>

#include "attribute/code_mappings.h"
#include "attribute/loader.h"
#include "attribute/locator.h"
#include "attribute/resolver.h"
#include "attribute/resolver_state.h"

/* 1 if @out has the answer; 0, and @out is zero, for code that can never give one; or -errno. */
static int ask_about_code(struct resolver *resolver, const struct sample *sample, enum topic topic,
			  struct location *location, void *out, size_t size)
{
	struct locator *locator = &resolver->locator;
	const struct answer *answer = NULL;

	locator->waiting = false;
	locator_find(locator, sample, sample->ip, sample->flags & SAMPLE_KERNEL, location);
	if (location->object)
		answer = locator_ask(locator, location->object,
				     (struct question){ location->address, topic,
							resolver->options.timer_rule });
	if (locator->waiting)
		return -EAGAIN;
	/* Its mapping may be among the records still to come, or its file may yet be read. */
	if ((!location->dso && sample->pid > 0) || location->by_offset ||
	    (answer && answer->status && answer->status != -ENOTSUP))
		return -ENOENT;
	memset(out, 0, size);
	if (!answer || answer->status)
		return 0;
	memcpy(out, answer->data, size);
	return 1;
}

int resolver_probe(struct resolver *resolver, const struct sample *sample, struct probe *probe)
{
	struct location location;
	int ret = ask_about_code(resolver, sample, TOPIC_PROBE, &location, probe, sizeof(*probe));

	return MIN(ret, 0);
}

int resolver_recipe(struct resolver *resolver, const struct sample *sample, struct recipe *recipe)
{
	struct locator *locator = &resolver->locator;
	struct location location;
	int ret =
		ask_about_code(resolver, sample, TOPIC_RECIPE, &location, recipe, sizeof(*recipe));

	if (ret <= 0)
		return ret;
	/* Decoding from the function's start may blame another instruction than the first guess
	 * did. */
	answers_remove(&location.object->answers,
		       &(struct question){ location.address, TOPIC_BLAME, IP_AFTER });
	locator->progressed = true;
	return 0;
}

static struct file *file_of_object(struct resolver *resolver, int64_t object)
{
	struct file *file, *found = NULL;
	size_t cursor = 0;

	while ((file = hashset_next(&resolver->locator.tracker.files.set, &cursor)))
		if (file->object == object && (!found || file->handle >= 0))
			found = file;
	return found;
}

int resolver_unwind_mappings(struct resolver *resolver, const struct unwind_request *request,
			     struct unwind_process *code, struct unwind_page_key *page)
{
	resolver->locator.waiting = false;
	code_mappings_list(&resolver->locator, request, code, page);
	return resolver->locator.waiting ? -EAGAIN : 0;
}

int resolver_unwind_rows(struct resolver *resolver, struct unwind_page_key page,
			 struct unwind_row rows[MAX_PAGE_ROWS])
{
	struct question question = { (uint64_t)page.page << UNWIND_PAGE_SHIFT, TOPIC_UNWIND };
	struct object *object = objects_find(&resolver->locator.objects, page.object);
	const struct answer *answer;
	struct file *file;
	int ret;

	if (!object)
		return -ENOENT;
	answer = objects_ask(&resolver->locator.objects, object, question);
	if (object->state == OBJECT_UNLOADED && (file = file_of_object(resolver, page.object)))
		loader_file(&resolver->locator, file, NULL, NULL);
	if (answer->status)
		return answer->status == NOT_YET ? -EAGAIN : -ENOENT;
	ret = (int)MIN(answer->size / sizeof(*rows), MAX_PAGE_ROWS);
	memcpy(rows, answer->data, ret * sizeof(*rows));
	answers_remove(&object->answers, &question);
	return ret;
}

bool resolver_has_process(struct resolver *resolver, int32_t pid)
{
	return processes_latest(&resolver->locator.tracker.processes, pid);
}

bool resolver_has_object(struct resolver *resolver, int64_t object)
{
	return objects_find(&resolver->locator.objects, object);
}

const struct answer *resolver_ask(struct resolver *resolver, int64_t number,
				  struct question question, uint64_t deadline)
{
	static const struct answer gone = { .status = -ENOENT };
	struct locator *locator = &resolver->locator;
	struct object *object = objects_find(&locator->objects, number);
	const struct answer *answer = &gone;
	struct file *file;

	for (bool more = object; more;) {
		answer = objects_ask(&locator->objects, object, question);
		if (answer->status != NOT_YET)
			break;
		if (object->state == OBJECT_UNLOADED && (file = file_of_object(resolver, number)))
			loader_file(locator, file, NULL, NULL);
		more = deadline && resolver_await(resolver, deadline);
		answer = &gone;
	}
	return answer;
}

const struct text *resolver_object_name(struct resolver *resolver, int64_t number)
{
	const struct object *object = objects_find(&resolver->locator.objects, number);

	return object ? object->name : TEXT(NAME_UNKNOWN);
}

int resolver_open_source(struct resolver *resolver, int64_t object, const char *path,
			 uint64_t deadline)
{
	struct locator *locator = &resolver->locator;
	const struct file *file = file_of_object(resolver, object);
	struct job *job =
		file ? jobs_add(locator->jobs, REQUEST_SOURCE, OWNER_QUEUE - 1, path) : NULL;
	int fd;

	if (!job)
		return -ENOENT;
	job->root = root_get(file->root);
	job->request.object = --locator->source_number;
	locator->source_fd = NOT_YET;
	while (locator->source_fd == NOT_YET && resolver_await(resolver, deadline))
		;
	fd = locator->source_fd;
	locator->source_fd = -1;
	return fd;
}
