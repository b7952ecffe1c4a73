// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/literal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "util/cpu_model.h"
#include "util/parse.h"
#include "util/sysfile.h"
#include "util/text.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

struct literal_desc {
	const char *name;
	double (*read)(const char *where);
	const char *where;
};

static double tsc_hertz(const char *unused)
{
	return cpu_tsc_hertz();
}

static double always(const char *unused)
{
	return 1;
}

static double exists(const char *path)
{
	return !access(path, F_OK);
}

static double number_in(const char *path)
{
	uint64_t number;
	char text[32];

	if (sysfile_read(text, sizeof(text), "%s", path) || parse_count(text, &number))
		return NAN;
	return (double)number;
}

static int read_cpus(const char *list, struct cpu_set *cpus)
{
	char text[4096];

	return sysfile_read(text, sizeof(text), CPU_FOLDER "%s", list) ?: parse_cpu_set(text, cpus);
}

static double count_cpus(const char *list)
{
	struct cpu_set cpus;
	int count = 0;

	if (read_cpus(list, &cpus))
		return NAN;
	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++)
		count += cpu_set_has(&cpus, cpu);
	return count;
}

/* Cores, dies or packages: each is counted at the first of its CPUs. */
static double count_domains(const char *siblings)
{
	struct cpu_set online;
	int count = 0;

	if (read_cpus("online", &online))
		return NAN;
	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		char text[4096];
		uint64_t first;

		if (!cpu_set_has(&online, cpu))
			continue;
		if (sysfile_read(text, sizeof(text), CPU_FOLDER "cpu%u/topology/%s", cpu, siblings))
			return NAN;
		text[strcspn(text, ",-")] = '\0';
		count += !parse_count(text, &first) && first == cpu;
	}
	return count;
}

static const struct literal_desc literal_descs[] = {
	{ "#smt_on", number_in, CPU_FOLDER "smt/active" },
	{ "#core_wide", always },
	{ "#target_cpu", always },
	{ "#num_cpus", count_cpus, "present" },
	{ "#num_cpus_online", count_cpus, "online" },
	{ "#num_cores", count_domains, "core_cpus_list" },
	{ "#num_dies", count_domains, "die_cpus_list" },
	{ "#num_packages", count_domains, "package_cpus_list" },
	{ "#has_pmem", exists, "/sys/firmware/acpi/tables/NFIT" },
	{ "#system_tsc_freq", tsc_hertz },
	{ "#slots", number_in, "/sys/bus/event_source/devices/armv8_pmuv3_0/caps/slots" },
};
_Static_assert(ARRAY_SIZE(literal_descs) <= MAX_LITERALS, "struct literals holds every answer");

int literal_value(struct literals *literals, const char *name, double *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(literal_descs); i++) {
		if (strcasecmp(name, literal_descs[i].name))
			continue;
		if (!(literals->known & BIT(i)))
			literals->values[i] = literal_descs[i].read(literal_descs[i].where);
		literals->known |= BIT(i);
		*value = literals->values[i];
		return 0;
	}
	return -ENOENT;
}

const char *literal_nearest(const char *typed)
{
	struct suggestion suggestion = { .typed = typed };

	for (size_t i = 0; i < ARRAY_SIZE(literal_descs); i++)
		suggestion_offer(&suggestion, literal_descs[i].name);
	return suggestion.best;
}

bool literal_is_cpu(struct literals *literals, const char *id)
{
	const char *ours = literals->cpu_id, *stepping;

	if (!*ours)
		cpu_model_id(literals->cpu_id, sizeof(literals->cpu_id));
	stepping = strrchr(ours, '-');
	return !strcasecmp(id, ours) ||
	       (stepping && ours + strlen(id) == stepping && !strncasecmp(id, ours, strlen(id)));
}
