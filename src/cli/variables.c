// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/variables.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#define PREFIX "MEMLENS_"
#define MAX_SLIP 3 /* letters */

char *variable_name(const struct option_desc *desc, char name[VARIABLE_NAME_SIZE])
{
	snprintf(name, VARIABLE_NAME_SIZE, PREFIX "%s", desc->name);
	for (char *c = name; *c; c++)
		*c = *c == '-' ? '_' : (char)toupper(*c);
	return name;
}

/* What Kubernetes sets in each pod for a Service named memlens or memlens-something. */
static bool is_service_link(const char *setting)
{
	static const char *const patterns[] = { "*_SERVICE_HOST=*", "*_SERVICE_PORT[=_]*",
						"*_PORT=*://*", "*_PORT_[0-9]*=*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], setting, 0))
			return true;
	return false;
}

static void check_name(const char *typed)
{
	char names[MAX_OPTIONS][VARIABLE_NAME_SIZE];
	struct suggestion nearest = { typed };

	suggestion_offer(&nearest, PREFIX "DEBUG");
	suggestion_offer(&nearest, PREFIX "TEST_DATA");
	for (size_t i = 0; option_descs[i].name; i++)
		suggestion_offer(&nearest, variable_name(&option_descs[i], names[i]));
	if (nearest.distance > MAX_SLIP)
		notice("warning: %s is no option, and is ignored; see `memlens run --help`", typed);
	else if (strcmp(typed, nearest.best))
		notice("warning: %s is no option, and is ignored; did you mean %s?", typed,
		       nearest.best);
}

void variables_warn_of_unknown(void)
{
	for (char **setting = environ; *setting; setting++) {
		const char *equals = strchr(*setting, '=');
		char typed[128];

		if (strncasecmp(*setting, PREFIX, strlen(PREFIX)) || !equals || !equals[1] ||
		    is_service_link(*setting))
			continue;
		snprintf(typed, sizeof(typed), "%.*s", (int)(equals - *setting), *setting);
		check_name(typed);
	}
}
