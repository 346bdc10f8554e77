/* ibsm-lab traffic: what a fabric and its tables deliver. */
#include "base/json.h"
#include "cli/common/output.h"
#include "cli/ibsm-lab/commands.h"
#include "cli/ibsm-lab/traffic/report.h"
#include "cli/ibsm-lab/traffic/study.h"

/* Why the output options contradict each other, or NULL if they do not. */
static const char *find_misuse(const struct invocation *call)
{
	if (option_given(call, "csv") && call->json)
		return "give either --csv or --json";
	if (option_given(call, "csv") && option_nth(call, "detail", 1))
		return "--csv prints one table, so it takes one --detail";
	if (option_given(call, "csv") && option_given(call, "jobs"))
		return "--csv has no table of jobs; use --json";
	if (option_given(call, "svg") && !option_given(call, "sweep"))
		return "--svg plots a --sweep";
	if (option_given(call, "plot") && !option_given(call, "svg"))
		return "--plot has no effect without --svg";
	return NULL;
}

static int print_runs(const struct study *study, json_t *runs)
{
	bool has_deadlock = false, has_dead_end = false;
	const json_t *run;
	size_t index;

	json_array_foreach(runs, index, run) {
		const json_t *drops = json_object_get(run, "drops");

		has_deadlock |= json_get_flag(run, "deadlock");
		has_dead_end |=
			json_get_integer(drops, "no_route") || json_get_integer(drops, "no_vl");
	}
	if (option_given(study->call, "csv"))
		report_print_csv(runs, option_text(study->call, "detail", NULL));
	else if (!study->call->json)
		report_print_text(runs, study->swept);
	else if (!study->swept && json_array_size(runs) == 1)
		output_json(json_incref(json_array_get(runs, 0)));
	else
		output_json(json_pack("{ss? sb sO}", "swept", study->swept, "deadlock",
				      has_deadlock, "runs", runs));
	return has_deadlock || has_dead_end ? EXIT_UNSOUND : EXIT_SOUND;
}

static int run(const struct invocation *call)
{
	const char *misuse = find_misuse(call);
	struct routings routings;
	struct study study;
	struct error error;
	json_t *runs = NULL;

	if (misuse)
		return command_misused(call, "%s", misuse);
	if (study_plan(call, &study, &error))
		return command_misused(call, "%s", error.text);
	bool failed = routings_open(call, &routings, &error) ||
		      study_run(&study, &routings, &runs, &error);

	progress_clear();
	routings_close(&routings);
	/* The figures come first, so that a plot that cannot be written does not lose them. */
	int status = failed ? EXIT_TROUBLE : print_runs(&study, runs);

	if (!failed && option_given(call, "svg"))
		failed = report_write_svg(call, runs, study.swept, study.value_count, &error);
	json_decref(runs);
	return failed ? command_fail(EXIT_TROUBLE, "%s", error.text) : status;
}

/* The simulator checks the values of its settings, since --class and --compare take them too. */
#define SETTING(setting, form, text)                               \
	{                                                          \
		.name = (setting), .value = (form), .help = (text) \
	}

static const struct command_option options[] = {
	SETTING("tables", "[LABEL=]FILE", "a dump of tables, or a folder of them"),
	{ "engine", "NAME", "route DUMP with this engine", .letter = 'R' },
	{ "vls", "N", "data VLs that an engine may use (default 1)", VALUE_NUMBER, .min = 1,
	  .max = 15 },
	{ "lab", .help = "the tables and VL settings of the running lab" },

	SETTING("pattern", "NAME", "who sends to whom (default uniform)"),
	SETTING("load", "SHARE", "of each sender's link rate (default 0.5)"),
	SETTING("interval", "TIME", "between a sender's messages, instead of a load"),
	SETTING("arrivals", "KIND", "poisson, periodic, bursts or slotted"),
	SETTING("burst", "N", "messages in a burst (default 16)"),
	SETTING("payload", "BYTES", "2K (default), 64-4K, exp:1K or 64@9+4K@1"),
	SETTING("service", "NAME", "rc, uc, rd or ud (default: ud if it will do, else rc)"),
	SETTING("operation", "NAME", "send (default), write or read"),
	SETTING("sl", "N", "the service level (default 0)"),
	SETTING("depth", "N", "messages that a sender may have posted (default 128)"),
	SETTING("hosts", "FILE", "the hosts that take part, by rank (default: all, by name)"),
	SETTING("jobs", "FILE", "lines of NAME SERVER,SERVER...: each job has its own traffic"),
	SETTING("from", "NODE[,NODE...]", "only these send"),
	SETTING("to", "NODE", "the target of hotspot, incast or pingpong"),
	SETTING("hot-share", "SHARE", "of messages that go to the hot spot (default 0.1)"),
	SETTING("shift", "N", "the distance in ranks (default 1)"),
	SETTING("self", "yes|no", "whether a host may draw itself (default no)"),
	SETTING("matrix", "FILE", "lines of FROM TO [WEIGHT]"),
	SETTING("mlid", "LID", "the multicast group in a lab (default 0xc000)"),
	SETTING("class", "SETTINGS", "one of several classes at once: sl=1,load=0.2"),

	SETTING("rate", "RATE", "of every cable, as in 4xHDR (default: its own)"),
	SETTING("mtu", "BYTES", "(default: the lab's smallest, or 4096)"),
	SETTING("queues", "KIND", "fifo, voq (default) or matched"),
	SETTING("buffer", "BYTES", "for each input and VL (default 64K)"),
	SETTING("cable-delay", "TIME", "(default 25ns)"),
	SETTING("switch-latency", "TIME", "(default 100ns)"),
	SETTING("adapter-latency", "TIME", "at each end (default 300ns)"),
	SETTING("hoq-life", "TIME", "at the head of a switch's queue, before a drop"),
	SETTING("loss", "CHANCE", "for a packet on each cable (default 0)"),
	SETTING("ack-timeout", "TIME", "of rc and rd (default 1ms)"),
	SETTING("sl2vl", "VL[,VL...]", "the VL of each SL"),
	SETTING("vlarb-high", "VL:WEIGHT,...", "the high-priority arbitration table"),
	SETTING("vlarb-low", "VL:WEIGHT,...", "the low-priority one"),
	SETTING("high-limit", "N", "in units of 4K bytes; 255 for none"),
	SETTING("congestion-control", "yes|no", "as installed in the lab (default: if it is)"),

	SETTING("bus", "BUS", "pci, pci-x, pcie1x1 to pcie5x16, or 12GB/s"),
	SETTING("cpu-per-message", "TIME", "processor time to post or receive one"),
	SETTING("cpu-per-byte", "TIME", "processor time to copy one"),
	SETTING("copy", "yes|no", "whether payload is copied (default: for send)"),

	SETTING("duration", "TIME", "to measure (default: to suit the workload)"),
	SETTING("warmup", "TIME", "before that (default: until buffers have filled)"),
	SETTING("seed", "N", "(default 1)"),
	SETTING("sweep", "NAME[=VALUE,...]", "a run for each load, or each payload"),
	SETTING("compare", "SETTINGS", "one of several variants: operation=write"),
	{ "threads", "N", "runs at a time (default: the processors, up to 8)", VALUE_NUMBER,
	  .max = 64 },

	{ "detail", "links|hosts", "list every link and VL, or every host", .kind = VALUE_CHOICE },
	{ "csv", .help = "print CSV" },
	SETTING("svg", "FILE", "plot the sweep"),
	{ "plot", "latency|p99|accepted|throughput|cpu", "a panel of the plot",
	  .kind = VALUE_CHOICE },
	{ 0 },
};

const struct command traffic_command = {
	.name = "traffic",
	.arguments = "[DUMP]",
	.max_arguments = 1,
	.summary = "Predict latency and throughput, packet by packet",
	.details =
		"Each --tables, --engine and --lab adds a routing to simulate. Without any, it takes\n"
		"the tables of the lab that it runs in, or else routes DUMP as ibsmd would.\n"
		"Patterns: uniform, hotspot, incast, permutation, shift, allreduce, alltoall,\n"
		"pingpong, matrix, multicast. The model is not calibrated on hardware.\n"
		"The exit status is 1 after a deadlock, or if a packet had no route or no VL.\n",
	.examples =
		"ibsm-lab traffic fabric.topo --load 0.7\n"
		"ibsm-lab traffic fabric.topo --tables OpenSM=opensm-lfts.dump --engine auto \\\n"
		"    --sweep load --svg load.svg\n"
		"ibsm-lab traffic fabric.topo --pattern pingpong --sweep payload \\\n"
		"    --compare operation=send --compare operation=read\n",
	.options = options,
	.run = run,
};
