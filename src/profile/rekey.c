// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/rekey.h"

int profile_set_keys(struct profile *profile, unsigned int keys)
{
	struct hist_shape *shape = &profile->shape;

	if (keys == shape->keys)
		return 0;
	shape->hidden_keys = keys & (shape->hidden_keys | ~shape->keys);
	shape->keys = keys;
	for (size_t i = 0; i < profile->count; i++) {
		struct dump *dump = &profile->dumps[i];
		struct hist *merged = NULL;

		if (hist_new(*shape, &merged) || hist_merge(merged, dump->hist)) {
			hist_free(merged);
			return -ENOMEM;
		}
		hist_measure_only(merged, dump->event.measured);
		hist_free(dump->hist);
		dump->hist = merged;
	}
	return 0;
}
