// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/served_profiles.h"

#include "format/pprof.h"

struct served_profiles {
	struct mailbox *mailbox;
	struct view *view;
	struct profile *open[MAX_PROFILE_REQUESTS]; /* by the mailbox's slots; NULL if none */
};

int served_profiles_new(struct mailbox *mailbox, unsigned int labels, const struct view *like,
			struct served_profiles **out, struct error *err)
{
	struct served_profiles *served = calloc(1, sizeof(*served));
	struct buffer sort = { 0 };
	int ret;

	buffer_add_string(&sort, key_descs[KEY_SYM].name);
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++) {
		if (key != KEY_SYM && (labels & KEY_BIT(key))) {
			buffer_add_string(&sort, ",");
			buffer_add_string(&sort, key_descs[key].name);
		}
	}
	if (!served || sort.failed)
		ret = fail_memory(err);
	else
		ret = view_new(
			&(struct view_options){ .sort = sort.bytes, .call_graph = like->stacks },
			&served->view, err);
	buffer_release(&sort);
	if (ret || !served) {
		free(served);
		return ret;
	}
	served->view->tags = like->tags;
	served->mailbox = mailbox;
	*out = served;
	return 0;
}

void served_profiles_free(struct served_profiles *served)
{
	if (!served)
		return;
	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++)
		profile_free(served->open[slot]);
	view_free(served->view);
	free(served);
}

unsigned int served_profiles_keys(const struct served_profiles *served)
{
	return view_shape(served->view).keys;
}

/* A profile that is not @whole would give wrong totals, so its client gets none. */
static void answer(struct served_profiles *served, unsigned int slot, bool whole)
{
	struct buffer packed = { 0 };

	if (whole && pprof_pack(served->view, served->open[slot], true, &packed))
		buffer_release(&packed);
	mailbox_put_profile(served->mailbox, slot, &packed);
	profile_free(served->open[slot]);
	served->open[slot] = NULL;
}

void served_profiles_add(struct served_profiles *served, const struct profile *slice, bool whole,
			 struct live *live)
{
	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++) {
		struct profile **profile = &served->open[slot];

		if (!*profile) {
			if (whole && mailbox_start_profile(served->mailbox, slot) &&
			    profile_new(view_shape(served->view), profile))
				answer(served, slot, false);
		} else if (profile_fold(*profile, slice, 1)) {
			answer(served, slot, false);
		} else if (whole && mailbox_profile_is_due(served->mailbox, slot)) {
			live_limit_stacks(live, *profile);
			answer(served, slot, true);
		} else {
			live_limit_sum(live, *profile);
		}
	}
}
