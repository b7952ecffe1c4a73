// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens doctor: tries each thing that sampling and naming need. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/probe/prober.h"
#include "agent/self_test.h"
#include "attribute/opener.h"
#include "attribute/resolver.h"
#include "cli/command.h"
#include "collect/bpf/explain.h"
#include "collect/bpf/kernel_types.h"
#include "collect/bpf/ring.h"
#include "collect/bpf/skid.h"
#include "collect/bpf/sources.h"
#include "util/clock.h"
#include "util/text.h"

#define HOST_PID_NAMESPACE 0xeffffffc /* its inode number is fixed */
#define TITLE_WIDTH 16

struct doctor {
	const struct options *options;
	struct self_test tests[8];
	size_t test_count;
	struct self_test *working;   /* the first source that delivered */
	struct self_test *in_kernel; /* the first that caught kernel code */
	int refused;		     /* what every source would fail with */
};

/* A check fills @said either way: with what it found, or with the cause and the remedy. */
#define pass(said, ...) fail((said), 0, __VA_ARGS__)

static int check_kernel(struct doctor *doctor, struct error *said)
{
	struct utsname system;

	uname(&system);
	return pass(said, "Linux %s on %s", system.release, system.machine);
}

/* Distributions backport features, so the types say more than the version does. */
static int check_btf(struct doctor *doctor, struct error *said)
{
	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	struct btf *btf = btf__parse_raw(KERNEL_BTF);
	int ret = btf ? 0 : -errno;

	libbpf_set_print(printer);
	if (ret)
		return fail(
			said, ret,
			"cannot read " KERNEL_BTF ": %s\n"
			"Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y; in a container, mount /sys.",
			strerror(-ret));
	if (btf__find_by_name_kind(btf, "bpf_perf_link", BTF_KIND_STRUCT) < 0)
		ret = fail(said, -ENOTSUP,
			   "this kernel cannot link a BPF program to a perf event\n"
			   "Boot a newer one: the feature came with Linux 5.15.");
	else
		ret = pass(said, "%u types in " KERNEL_BTF, btf__type_cnt(btf) - 1);
	btf__free(btf);
	return ret;
}

static int try_bpf(struct error *said)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "memlens_doctor", "GPL", nothing,
			       ARRAY_SIZE(nothing), NULL);

	if (fd >= 0)
		return close(fd);
	explain_load_failure(fd, said);
	return fd;
}

static int try_perf(struct error *said)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .disabled = true };
	int cpu = sched_getcpu(), fd = perf_open(attr, cpu, -1);

	if (fd >= 0)
		return close(fd);
	explain_open_failure(fd, "dummy", cpu, said);
	return fd;
}

static int check_privileges(struct doctor *doctor, struct error *said)
{
	doctor->refused = try_bpf(said) ?: try_perf(said);
	return doctor->refused ?: pass(said, "loaded a BPF program and opened a perf event");
}

static int check_source(struct doctor *doctor, enum source_kind source, struct error *said)
{
	struct self_test *test = &doctor->tests[doctor->test_count++];
	struct sampler_status status;
	int ret = self_test_run(test, source, said);

	if (ret) {
		self_test_end(test);
		/* The remedy was given once; a missing PMU is news all the same. */
		if (ret == doctor->refused)
			error_format(said, false, "%s\nMend the privileges first.", strerror(-ret));
		return ret;
	}
	status = sampler_status(test->sampler);
	doctor->working = doctor->working ?: test;
	if (test->kernel_ip && !doctor->in_kernel)
		doctor->in_kernel = test;
	else
		self_test_end(test);
	return pass(said, "%s: %lu samples, open on %u of %u CPUs", test->events, test->samples,
		    status.cpus, status.cpus + status.cpus_missing);
}

static int check_skid(struct doctor *doctor, struct error *said)
{
	struct skid skid;
	int ret = skid_measure(&skid);
	enum ip_rule rule = skid_verdict(&skid);

	if (ret)
		return fail(said, ret, "cannot sample this thread: %s\nMend the privileges first.",
			    strerror(-ret));
	error_format(said, false, "%u ticks on a slow load, %u behind it, %u elsewhere", skid.on,
		     skid.after, skid.elsewhere);
	if (rule != IP_AS_IS) {
		error_append(said, ": the IP is %s the instruction that waits",
			     rule == IP_ON ? "on" : "behind");
		return 0;
	}
	error_append(
		said,
		": that does not tell, as under emulation\n"
		"The instruction before the IP is blamed. MEMLENS_TIMER_IP=on blames the one at it.");
	return -ENODATA;
}

static int check_probing(struct doctor *doctor, struct error *said)
{
	const struct calibration *found;
	struct kernel_types *types;
	struct prober *prober;
	int ret = kernel_types_new(&types);

	if (ret)
		return fail(said, ret, "cannot read the kernel's types: %s\nMend BTF first.",
			    strerror(-ret));
	ret = prober_new(types, &prober, said);
	if (ret) {
		kernel_types_free(types);
		error_append(
			said, "\n%s",
			doctor->refused ?
				"Mend the privileges first." :
				"The timer works without it, but level and pattern are not measured.");
		return ret;
	}
	found = prober_calibration(prober);
	ret = pass(said, "cache +%u ns, RAM +%u ns; a probe takes %.1f us; %s", found->cache_ns,
		   found->ram_ns, found->hit_ns / 1e3,
		   found->sees_own ? "it times the access itself" :
				     "this CPU fetches before it traps, so other lines are timed");
	prober_free(prober);
	kernel_types_free(types);
	return ret;
}

static int check_kernel_names(struct doctor *doctor, struct error *said)
{
	struct self_test *test = doctor->in_kernel;
	char name[640], text[1];
	int ret;

	if (!test)
		return fail(said, -ENODATA,
			    "not tried: no sample came from the kernel\nMend a source first.");
	ret = sampler_name_kernel(test->sampler, test->kernel_ip, name, sizeof(name));
	if (ret || !strchr(name, '+'))
		return fail(said, -ENOENT,
			    "the kernel does not name its functions\n"
			    "Boot a kernel built with CONFIG_KALLSYMS=y.");
	if (sampler_read_kernel(test->sampler, test->kernel_ip, text, sizeof(text)) <= 0)
		return fail(said, -EPERM,
			    "kernel code cannot be read, so its op is Other\n"
			    "Boot without lockdown=confidentiality.");
	return pass(said, "named and read %.*s", (int)strcspn(name, "+"), name);
}

static void on_named(void *said, struct sample *sample)
{
	if (!(sample->flags & SAMPLE_UNNAMED))
		error_format(said, false, "named %s in %s", text_chars(sample->keys[KEY_SYM].text),
			     text_chars(sample->keys[KEY_DSO].text));
}

/* A function of the C library, since our own may have been stripped. */
static int check_program_names(struct doctor *doctor, struct error *said)
{
	const struct resolver_options options = { .keys = KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYM),
						  .live = true,
						  .max_memory = doctor->options->agent.max_memory,
						  .deliver = on_named,
						  .ctx = said };
	struct sample sample = { .pid = getpid(), .tid = getpid(), .ip = (uintptr_t)strverscmp };
	struct resolver *resolver;
	/* Without CAP_SYS_PTRACE, the opener may inspect only a process that holds no more. */
	int ret = opener_drop_capabilities();

	if (ret)
		return fail(said, ret,
			    "cannot drop privileges: %s\nAllow the system calls prctl and capset.",
			    strerror(-ret));
	ret = resolver_new(&options, &resolver, said);
	if (ret)
		return ret;
	*said->text = '\0';
	sample.time = now_ns();
	resolver_sample(resolver, &sample, IP_AS_IS);
	resolver_flush(resolver, true);
	resolver_free(resolver);
	if (*said->text)
		return 0;
	return fail(
		said, -ENOENT,
		"cannot name a function of this very process\n"
		"Mount this PID namespace's /proc, allow the system calls openat2, pidfd_open and seccomp, and give --max-memory room.");
}

/* Tries to open @format's file for each name in @folder that starts with one of @digits. */
static void open_each(const char *folder, const char *digits, const char *format, size_t *opened,
		      size_t *denied)
{
	DIR *dir = opendir(folder);
	const struct dirent *entry;

	*opened = *denied = 0;
	while (dir && (entry = readdir(dir))) {
		char path[sizeof(entry->d_name) + 16];
		int fd;

		if (!strchr(digits, entry->d_name[0]))
			continue;
		snprintf(path, sizeof(path), format, entry->d_name);
		fd = openat(dirfd(dir), path, O_PATH | O_CLOEXEC);
		*denied += fd < 0 && (errno == EACCES || errno == EPERM);
		*opened += fd >= 0 && !close(fd);
	}
	if (dir)
		closedir(dir);
}

static const char *remedy_for_processes(void)
{
	if (has_capability(CAP_SYS_PTRACE) &&
	    (has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE)))
		return "A security module protects them: run unconfined by AppArmor, SELinux or Landlock.";
	return "Grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.";
}

static int check_processes(struct doctor *doctor, struct error *said)
{
	size_t opened, denied;
	struct stat namespace;

	open_each("/proc", "123456789", "%s/root", &opened, &denied);
	if (!opened)
		return fail(said, -ENOENT, "no process can be seen in /proc\nMount /proc.");
	if (denied)
		return fail(
			said, -EACCES,
			"the files of %zu of %zu processes are out of reach, so their functions may be [unknown]\n"
			"%s",
			denied, opened + denied, remedy_for_processes());
	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != HOST_PID_NAMESPACE)
		return fail(said, -ESRCH,
			    "only the %zu processes of this PID namespace can be named\n"
			    "To name the host's too, use --pid=host or hostPID: true.",
			    opened);
	return pass(said, "reached the files of all %zu processes", opened);
}

static int check_deleted_files(struct doctor *doctor, struct error *said)
{
	size_t opened, denied;

	open_each("/proc/self/map_files", "123456789abcdef", "%s", &opened, &denied);
	if (!opened)
		return fail(
			said, -EPERM,
			"cannot open /proc/self/map_files, so functions of deleted libraries are [unknown]\n"
			"Grant CAP_CHECKPOINT_RESTORE.");
	return pass(said, "opened mapped files through /proc");
}

/* The lines after the first are the remedy. */
static void print_result(const char *title, int ret, struct error *said)
{
	char *rest = said->text;

	printf("%-5s%-*s", ret ? "no" : "ok", TITLE_WIDTH, title);
	while (rest) {
		puts(strsep(&rest, "\n"));
		if (rest)
			printf("%*s", 5 + TITLE_WIDTH, "");
	}
	fflush(stdout);
}

static void check_sources(struct doctor *doctor)
{
	/* The first name is "auto". */
	for (enum source_kind i = SOURCE_PMU; source_name(i) && i <= ARRAY_SIZE(doctor->tests);
	     i++) {
		struct error said = { 0 };
		char title[TITLE_WIDTH];

		snprintf(title, sizeof(title), "source %s", source_name(i));
		print_result(title, check_source(doctor, i, &said), &said);
	}
}

static const struct check {
	const char *title;
	int (*run)(struct doctor *doctor, struct error *said); /* NULL: one check for each source */
} checks[] = {
	{ "kernel", check_kernel },
	{ "BTF", check_btf },
	{ "privileges", check_privileges },
	{ "sources", NULL },
	{ "timer IP", check_skid },
	{ "probing", check_probing },
	{ "kernel names", check_kernel_names },
	/* This drops privileges, so the checks that need them come first. */
	{ "program names", check_program_names },
	{ "processes", check_processes },
	{ "deleted files", check_deleted_files },
};

static int doctor_main(const struct options *options, struct error *err)
{
	struct doctor doctor = { .options = options };

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct error said = { 0 };

		if (checks[i].run)
			print_result(checks[i].title, checks[i].run(&doctor, &said), &said);
		else
			check_sources(&doctor);
	}
	for (size_t i = 0; i < doctor.test_count; i++)
		self_test_end(&doctor.tests[i]);
	if (!doctor.working)
		return fail(err, -ENOTSUP,
			    "no source works here; each failed check above has its remedy");
	printf("\nmemlens can sample here; the best source is %s.\n",
	       source_name(__builtin_ctz(doctor.working->options.sources)));
	return 0;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "try what this machine can measure, and say how to mend the rest",
	.option_sets = OPTIONS_SYMBOLS,
	.run = doctor_main,
};
