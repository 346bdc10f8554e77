/* ibsm-lab run and exec: programs on a simulated fabric. */
#include <errno.h>
#include <event2/event.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/loop_event.h"
#include "cli/ibsm-lab/commands.h"
#include "fabric/dump/dump.h"
#include "sim/bridge/bridge.h"
#include "sim/core/record.h"
#include "sim/faults/script.h"
#include "sim/server/client.h"
#include "sim/server/protocol.h"
#include "sim/server/server.h"

#define SHIM_NAME "ibsm-lab-shim.so"

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

struct child {
	struct event_base *base;
	pid_t pid;
	int status;
};

static int execute(char **line)
{
	execvp(line[0], line);
	return command_fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %m",
			    line[0]);
}

/*
 * Looks beside this program (a build tree), then relative to it (a moved installation), then in
 * PKGLIBDIR.
 */
static char *find_shim(void)
{
	char *self = realpath("/proc/self/exe", NULL), *found = NULL;
	const char *folder = self ? dirname(self) : ".";
	char *candidates[] = {
		xasprintf("%s/" SHIM_NAME, folder),
		xasprintf("%s/../lib/" PACKAGE "/" SHIM_NAME, folder),
		xasprintf("%s/../lib64/" PACKAGE "/" SHIM_NAME, folder),
		xstrdup(PKGLIBDIR "/" SHIM_NAME),
	};

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		if (!found)
			found = realpath(candidates[i], NULL);
		free(candidates[i]);
	}
	free(self);
	return found;
}

static void append_to_variable(const char *name, const char *item)
{
	const char *present = getenv(name);
	char *value = present && *present ? xasprintf("%s:%s", present, item) : xstrdup(item);

	setenv(name, value, 1);
	free(value);
}

/* LD_PRELOAD cannot hold a path with a blank or colon, so that gets a link in the lab's folder. */
static int preload_shim(const char *folder, struct error *error)
{
	char *shim = find_shim(), *link = xasprintf("%s/" SHIM_NAME, folder);
	int result = 0;

	if (!shim)
		result = error_set(error, -ENOENT, "cannot find " PKGLIBDIR "/" SHIM_NAME);
	else if (!strpbrk(shim, " :"))
		append_to_variable("LD_PRELOAD", shim);
	else if (!symlink(shim, link))
		append_to_variable("LD_PRELOAD", link);
	else
		result = error_set(error, -errno, "cannot make %s: %m", link);
	/* AddressSanitizer would insist on being loaded first, which the shim does not need. */
	append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
	free(link);
	free(shim);
	return result;
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
	struct child *child = context;
	struct signalfd_siginfo received;
	int status;

	if (read(fd, &received, sizeof(received)) != sizeof(received))
		return;
	if (received.ssi_signo != SIGCHLD) {
		/* A signal from the terminal, such as Ctrl-C, has reached the child too. */
		if (received.ssi_code != SI_KERNEL || received.ssi_signo == SIGHUP)
			kill(child->pid, (int)received.ssi_signo);
	} else if (waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->status =
			WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_BY_SIGNAL + WTERMSIG(status);
		event_base_loopbreak(child->base);
	}
}

static void allow_many_clients(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

/* Serves the lab until the program ends, and returns its status. */
static int supervise(struct event_base *base, char **line)
{
	static const int watched[] = {
		SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2
	};
	sigset_t signals, before;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		sigaddset(&signals, watched[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &before);

	int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	struct child child = { base, fd < 0 ? -1 : fork(), EXIT_TROUBLE };

	if (child.pid < 0)
		return command_fail(EXIT_TROUBLE, "cannot start %s: %m", line[0]);
	if (!child.pid) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		sigprocmask(SIG_SETMASK, &before, NULL);
		_exit(execute(line));
	}

	struct event *event = event_new(base, fd, EV_READ | EV_PERSIST, on_signal, &child);

	signal(SIGPIPE, SIG_IGN);
	allow_many_clients();
	event_add(event, NULL);
	event_base_dispatch(base);
	event_free(event);
	close(fd);
	return child.status;
}

static int prepare(struct lab *lab, const struct invocation *call, uint32_t *port,
		   struct error *error)
{
	const char *hosts[] = { "hosts", option_text(call, "hosts", "off"), NULL };
	const char *node = option_text(call, "at", NULL);
	int result = option_given(call, "hosts") ? script_apply(lab, hosts, error) : 0;

	*port = lab_first_host(lab);
	if (!result && node)
		result = lab_find_end_port(lab, node, port, error);
	if (!result && *port == NO_INDEX)
		result = error_set(error, -ENODEV, "%s has no port to run on", call->arguments[0]);
	if (!result && option_given(call, "pcap"))
		result = lab_trace_to(lab, option_text(call, "pcap", NULL), error);
	return result;
}

static int judge(const struct lab *lab, int status)
{
	const struct lab_record *record = lab_record(lab);

	for (unsigned int i = 0; i < record->breach_count; i++)
		log_error("rule %s: %s", lab_rule_name(record->breaches[i].rule),
			  record->breaches[i].text);
	return !status && record->broken ? EXIT_UNSOUND : status;
}

/* A daemon in the lab must not use the state or the socket of this machine's real one. */
static void default_to_folder(const char *variable, const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);

	setenv(variable, path, 0);
	free(path);
}

static int serve(struct lab *lab, struct loop *loop, const struct invocation *call)
{
	struct lab_server *server;
	struct error error;
	uint32_t port;
	int status;

	if (prepare(lab, call, &port, &error) || lab_server_create(lab, &server, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	if (lab_server_attach(server, port, &error) ||
	    preload_shim(lab_server_folder(server), &error)) {
		status = command_fail(EXIT_TROUBLE, "%s", error.text);
	} else {
		setenv(LAB_FOLDER_VARIABLE, lab_server_folder(server), 1);
		default_to_folder("IBSM_STATE_DIR", lab_server_folder(server), "state");
		default_to_folder("IBSM_SOCKET", lab_server_folder(server), "ibsmd.sock");
		lab_client_move_to(port);
		status = supervise(loop_event_base(loop), call->program_line);
	}
	lab_server_destroy(server);
	return option_given(call, "strict") ? judge(lab, status) : status;
}

static int run(const struct invocation *call)
{
	struct lab_options options = {
		.profile =
			(enum lab_profile)lab_profile_find(option_text(call, "profile", "current")),
		.timing = !option_given(call, "no-timing"),
		.keep_lids = option_given(call, "keep-lids"),
		.seed = option_number(call, "seed", 1),
	};
	struct topology *topology;
	struct error error;

	if (dump_read_topology(call->arguments[0], NULL, &topology, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);

	struct loop *loop = loop_event_create();
	struct lab *lab = lab_create(loop, topology, &options);

	topology_unref(topology);

	const char *real_hosts = option_text(call, "vhca", NULL);
	struct bridge *bridge = NULL;
	int result = 0;

	/* First, since its lines at time 0 may add the functions that --at and --vhca name. */
	if (option_given(call, "script") && lab_first_host(lab) != NO_INDEX)
		result = script_load(lab, option_text(call, "script", NULL), &error);
	if (!result && real_hosts)
		result = bridge_create(lab, real_hosts, &bridge, &error);

	int status = result ? command_fail(EXIT_TROUBLE, "%s", error.text) : serve(lab, loop, call);

	bridge_destroy(bridge);
	lab_destroy(lab);
	loop_event_destroy(loop);
	return status;
}

static const struct command_option run_options[] = {
	{ "at", "NODE", .help = "where COMMAND runs, instead of the first host" },
	{ "profile", "current|legacy|minimal|ndr|xdr|mixed|adaptive-routing|private-lfts|planes",
	  "the kind of devices", .kind = VALUE_CHOICE },
	{ "no-timing", .help = "answer at once, and never overflow a VL15 buffer" },
	{ "keep-lids", .help = "start with the dump's LIDs instead of none" },
	{ "hosts", "off|broadcast|ipv4|ipv6", "let hosts join groups as Linux does",
	  .kind = VALUE_CHOICE },
	{ "script", "FILE", .help = "faults to strike, each after its time" },
	{ "seed", "N", "for chances, picks and the mixed profile (default 1)",
	  .kind = VALUE_NUMBER },
	{ "pcap", "FILE", .help = "write every MAD to a trace for Wireshark" },
	{ "vhca", "NODE,...", .help = "make these hosts adapters of the running kernel" },
	{ "strict", .help = "list the rules that were broken, and fail if there are any" },
	{ 0 },
};

const struct command run_command = {
	.name = "run",
	.arguments = "DUMP",
	.min_arguments = 1,
	.max_arguments = 1,
	.runs_program = true,
	.summary = "Start a fabric, run a command on it, and stop",
	.details = "COMMAND and its children see the dump's first host as their own machine.\n"
		   "Signals are passed on, and the exit status is COMMAND's.\n",
	.examples = "ibsm-lab run fabric.topo -- ibnetdiscover\n"
		    "ibsm-lab run --profile mixed --strict fabric.topo -- ibsmd --once\n"
		    "ibsm-lab run fabric.topo -- bash\n",
	.options = run_options,
	.run = run,
};

static int run_elsewhere(const struct invocation *call)
{
	const char *node = option_text(call, "at", NULL);
	struct error error;
	json_t *answer;

	if (!node)
		return command_misused(call, "--at NODE is missing");
	if (lab_client_ask(json_pack("{ssss}", "command", "attach", "node", node), &answer, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	lab_client_move_to((uint32_t)json_integer_value(json_object_get(answer, "port")));
	json_decref(answer);
	return execute(call->program_line);
}

static const struct command_option exec_options[] = {
	{ "at", "NODE", .help = "the node or port to run on" },
	{ 0 },
};

const struct command exec_command = {
	.name = "exec",
	.arguments = "--at NODE",
	.runs_program = true,
	.summary = "Inside a lab, become a command on another node",
	.examples = "ibsm-lab exec --at node00007 -- sminfo\n",
	.options = exec_options,
	.run = run_elsewhere,
};
