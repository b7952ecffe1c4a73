// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/style.h"

#include <stdio.h>
#include <string.h>

char *spanning_title(const char *title, int width, char buf[SPANNING_TITLE_SIZE])
{
	static const char dashes[] = "----------------------------";
	int spare = width - (int)strlen(title) - 2;

	if (spare < 2)
		snprintf(buf, SPANNING_TITLE_SIZE, "%*s", width, title);
	else
		snprintf(buf, SPANNING_TITLE_SIZE, "%.*s %s %.*s", spare / 2, dashes, title,
			 spare - spare / 2, dashes);
	return buf;
}
