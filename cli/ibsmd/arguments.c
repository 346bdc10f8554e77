#include "cli/ibsmd/arguments.h"

#include <getopt.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "conf/secrets.h"

#define DEFAULT_FILE SYSCONFDIR "/ibsm/ibsmd.conf"

struct flag {
	char letter;
	const char *name;
	const char *value;  /* its placeholder if it takes one, else NULL */
	const char *option; /* in the file; NULL for the flags that handle_own() knows */
	const char *help;   /* NULL for those of OpenSM's that only the manual lists */
	const char *sets;   /* for one without a value; NULL for TRUE */
};

#define LISTED(letter, name, value, option, help)       \
	{                                               \
		letter, name, value, option, help, NULL \
	}
#define TAKES(letter, name, option)                       \
	{                                                 \
		letter, name, "VALUE", option, NULL, NULL \
	}
#define SETS(letter, name, option, sets)               \
	{                                              \
		letter, name, NULL, option, NULL, sets \
	}

static const struct flag flags[] = {
	LISTED('F', "config", "FILE", NULL, "the configuration (default: " DEFAULT_FILE ")"),
	LISTED('o', "once", NULL, NULL, "exit when the subnet is up"),
	LISTED('g', "guid", "PORT", "guid", "the GUID of the local port"),
	LISTED('p', "priority", "N", "sm_priority", "0 to 15; the highest becomes master"),
	LISTED('R', "routing_engine", "E[,E...]", "routing_engine", "engines to try in turn"),
	LISTED(0, "vls", "N", "routing_vls", "VLs that routes may need to be deadlock-free"),
	LISTED('l', "lmc", "N", "lmc", "give each port 2^N LIDs"),
	LISTED('P', "Pconfig", "FILE", "partition_config_file", "the partitions"),
	LISTED('Q', "qos", NULL, "qos", "program SL-to-VL and VL arbitration tables"),
	LISTED('Y', "qos_policy_file", "FILE", "qos_policy_file", "the QoS policy"),
	LISTED('n', "maxsmps", "N", "max_wire_smps", "SMPs on the wire at once"),
	LISTED('s', "sweep", "SECONDS", "sweep_interval", "between light sweeps; 0 for none"),
	LISTED(0, "read-only", NULL, "read_only", "write nothing; tell what would be written"),
	LISTED(0, "state-dir", "DIR", "state_dir", "where LIDs, keys and events are kept"),
	LISTED(0, "socket", "PATH", "socket", "the socket for ibsmctl (default: $IBSM_SOCKET)"),
	LISTED('f', "log_file", "FILE", "log_file", "log there instead of to standard error"),
	{ 'v', "verbose", NULL, "log_flags", "log more", "0x07" },
	LISTED('B', "daemon", NULL, NULL, "go into the background once started"),
	LISTED('J', "pidfile", "FILE", NULL, "write the process ID there"),
	LISTED('c', "create-config", "FILE", NULL, "write all options there, and exit"),
	LISTED(0, "set", "NAME=VALUE", NULL, "any option of ibsmd.conf(5)"),
	LISTED('h', "help", NULL, NULL, "show this help"),
	LISTED(0, "version", NULL, NULL, "show the version"),

	TAKES(0, "subnet_prefix", "subnet_prefix"),
	TAKES('k', "smkey", "sm_key"),
	TAKES(0, "sm_sl", "sm_sl"),
	TAKES('U', "lfts_file", "lfts_file"),
	TAKES('a', "root_guid_file", "root_guid_file"),
	TAKES('u', "cn_guid_file", "cn_guid_file"),
	TAKES('G', "io_guid_file", "io_guid_file"),
	TAKES('X', "guid_routing_order_file", "guid_routing_order_file"),
	TAKES('t', "timeout", "transaction_timeout"),
	TAKES(0, "retries", "transaction_retries"),
	TAKES('Z', "part_enforce", "part_enforce"),
	TAKES(0, "perfmgr_sweep_time_s", "perfmgr_sweep_time_s"),
	TAKES(0, "cc_key", "cc_key"),
	TAKES(0, "prefix_routes_file", "prefix_routes_file"),
	TAKES('D', "D", "log_flags"),
	TAKES('d', "debug", NULL),
	SETS('V', "V", "log_flags", "0xff"),
	SETS('r', "reassign_lids", "reassign_lids", NULL),
	SETS('N', "no_part_enforce", "no_partition_enforcement", NULL),
	SETS('W', "allow_both_pkeys", "allow_both_pkeys", NULL),
	SETS('I', "inactive", "sm_inactive", NULL),
	SETS(0, "congestion_control", "congestion_control", NULL),
	SETS(0, "perfmgr", "perfmgr", NULL),
	SETS(0, "consolidate_ipv6_snm_req", "consolidate_ipv6_snm_req", NULL),

	/* These have no effect. Loading the configuration warns of each, with the reason. */
	TAKES('H', "max_reverse_hops", "max_reverse_hops"),
	TAKES('L', "log_limit", "log_max_size"),
	TAKES('q', "console", "console"),
	TAKES('S', "sadb_file", "sa_db_file"),
	TAKES('C', "console-port", "console_port"),
	TAKES('i', "ignore_guids", "port_prof_ignore_file"),
	TAKES('m', "ids_guid_file", "ids_guid_file"),
	TAKES('M', "lid_matrix_file", "lid_matrix_dump_file"),
	TAKES('O', "port_search_ordering_file", "port_search_ordering_file"),
	TAKES(0, "dimn_ports_file", "port_search_ordering_file"),
	TAKES('w', "hop_weights_file", "hop_weights_file"),
	TAKES(0, "lash_start_vl", "lash_start_vl"),
	TAKES(0, "scatter-ports", "scatter_ports"),
	TAKES(0, "dump_files_dir", "dump_files_dir"),
	TAKES(0, "log_prefix", "log_prefix"),
	TAKES(0, "nue_max_num_vls", "nue_max_num_vls"),
	TAKES(0, "torus_config", "torus_config"),
	SETS('A', "ucast_cache", "use_ucast_cache", NULL),
	SETS(0, "do_mesh_analysis", "do_mesh_analysis", NULL),
	SETS(0, "guid_routing_order_no_scatter", "guid_routing_order_no_scatter", NULL),
	SETS(0, "port-shifting", "port_shifting", NULL),
	SETS('e', "erase_log_file", "accum_log_file", "FALSE"),
	SETS('x', "honor_guid2lid", "honor_guid2lid_file", NULL),
	SETS('y', "stay_on_fatal", "exit_on_fatal", "FALSE"),
	SETS('z', "connect_roots", "connect_roots", NULL),
};

/* getopt returns a flag's index plus this, which no letter can be mistaken for. */
enum { FIRST_CODE = 256 };

static void print_help(void)
{
	puts("Usage: ibsmd [OPTION...]\n\n"
	     "The InfiniBand subnet manager.\n\n"
	     "Options:");
	for (const struct flag *flag = flags; flag->help; flag++) {
		char letter[] = { '-', flag->letter, ',', '\0' }, form[64];

		snprintf(form, sizeof(form), "%3s --%s %s", flag->letter ? letter : "", flag->name,
			 flag->value ? flag->value : "");
		printf("  %-30s %s\n", form, flag->help);
	}
	puts("\nOpenSM's other flags are taken too: see ibsmd(8).\n\n"
	     "Examples:\n"
	     "  ibsmd --priority 14 -P /etc/ibsm/partitions.conf\n"
	     "  ibsmd --read-only --once\n"
	     "  ibsm-lab run fabric.topo -- ibsmd --once");
}

static void override(struct arguments *arguments, const char *name, const char *value)
{
	*ARRAY_PUSH(arguments->overrides, arguments->source.override_count, arguments->capacity) =
		(struct config_override){ name, value };
	arguments->source.overrides = arguments->overrides;
}

/* OpenSM's debug switches. */
static void handle_debug(struct arguments *arguments, const char *value)
{
	static const char *const options[] = { "ignore_other_sm", "single_thread",
					       "force_log_flush", "disable_multicast" };
	uint64_t number;

	if (text_to_unsigned(value, ARRAY_SIZE(options) - 1, &number))
		override(arguments, options[number], "TRUE");
	else
		log_warning("--debug %s has no effect", secrets_excerpt(value).text);
}

/* OpenSM reads these three flags as hexadecimal numbers, with or without 0x. */
static bool is_bare_hexadecimal(const struct flag *flag, const char *value)
{
	return (!strcmp(flag->name, "guid") || !strcmp(flag->name, "smkey") ||
		!strcmp(flag->name, "subnet_prefix")) &&
	       *value && !value[strspn(value, "0123456789abcdefABCDEF")];
}

static bool handle_own(struct arguments *arguments, const char *name, char *value)
{
	if (!strcmp(name, "config")) {
		arguments->source.path = value;
	} else if (!strcmp(name, "once")) {
		arguments->once = true;
	} else if (!strcmp(name, "daemon")) {
		arguments->background = true;
	} else if (!strcmp(name, "pidfile")) {
		arguments->pid_file = value;
	} else if (!strcmp(name, "create-config")) {
		arguments->config_to_create = value;
	} else if (!strcmp(name, "debug")) {
		handle_debug(arguments, value);
	} else if (!strcmp(name, "set")) {
		const char *option = strsep(&value, "=");

		if (!value) {
			log_error("--set takes NAME=VALUE, not \"%s\"",
				  secrets_excerpt(option).text);
			return false;
		}
		override(arguments, option, value);
	} else {
		arguments->answered = true;
		if (!strcmp(name, "help"))
			print_help();
		else
			puts("ibsmd " PACKAGE_VERSION);
	}
	return true;
}

static bool handle(struct arguments *arguments, int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		const struct flag *flag = &flags[i];
		const char *implied = flag->sets ? flag->sets : "TRUE";

		if (code != flag->letter && code != FIRST_CODE + (int)i)
			continue;
		if (!flag->option)
			return handle_own(arguments, flag->name, optarg);
		if (flag->value && is_bare_hexadecimal(flag, optarg))
			override(arguments, flag->option, xasprintf("0x%s", optarg));
		else
			override(arguments, flag->option, flag->value ? optarg : implied);
		return true;
	}
	return false;
}

/* In place of getopt's own messages, which would quote a key that follows a mistyped flag. */
static void complain_of_flag(int code, const char *argument, const char *letters)
{
	if (code == ':')
		log_error("%s needs a value", secrets_excerpt(argument).text);
	else if (optopt >= FIRST_CODE)
		log_error("--%s takes no value", flags[optopt - FIRST_CODE].name);
	else if (optopt || (argument[1] != '-' && !strchr(letters, argument[1])))
		log_error("unknown option -%c", optopt ? optopt : argument[1]);
	else
		log_error("unknown or ambiguous option %s", secrets_excerpt(argument).text);
}

/* With --guid, the path of that port's own configuration file. Otherwise NULL. */
static char *file_of_port(const struct config_source *source)
{
	for (size_t i = source->override_count; i--;)
		if (!strcmp(source->overrides[i].name, "guid"))
			return xasprintf(SYSCONFDIR "/ibsm/0x%016llx.conf",
					 strtoull(source->overrides[i].value, NULL, 16));
	return NULL;
}

int arguments_load_config(const struct arguments *arguments, const char *path_in_force,
			  const struct warnings *warnings, const struct config **config,
			  struct error *error)
{
	const char *defaults[] = { arguments->port_file, DEFAULT_FILE };
	struct config_source source = arguments->source;
	struct stat status;

	for (size_t i = 0; !source.path && i < ARRAY_SIZE(defaults); i++)
		if (defaults[i] && (!lstat(defaults[i], &status) ||
				    (path_in_force && !strcmp(defaults[i], path_in_force))))
			source.path = defaults[i];
	return config_load(&source, warnings, config, error);
}

bool arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	struct option names[ARRAY_SIZE(flags) + 1] = { 0 };
	char letters[2 * ARRAY_SIZE(flags) + 2] = ":", *letter = letters + 1;
	bool valid = true;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		names[i] = (struct option){ flags[i].name,
					    flags[i].value ? required_argument : no_argument, NULL,
					    FIRST_CODE + (int)i };
		if (flags[i].letter)
			*letter++ = flags[i].letter;
		if (flags[i].letter && flags[i].value)
			*letter++ = ':';
	}
	for (int code;
	     valid && (code = getopt_long_only(argc, argv, letters, names, NULL)) != -1;) {
		if (code == '?' && !strcmp(argv[optind - 1], "-?"))
			code = 'h';
		if (code == ':' || code == '?')
			complain_of_flag(code, argv[optind - 1], letters);
		valid = handle(arguments, code);
	}
	if (valid && optind < argc) {
		log_error("unexpected argument \"%s\"", secrets_excerpt(argv[optind]).text);
		valid = false;
	}
	if (!valid)
		fputs("Try \"ibsmd --help\".\n", stderr);
	arguments->port_file = file_of_port(&arguments->source);
	return valid;
}
