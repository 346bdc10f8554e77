/* The commands of ibsmctl, in the order of --help. COMMAND(x) names the object x_command. */
#ifndef CLI_IBSMCTL_COMMANDS_H
#define CLI_IBSMCTL_COMMANDS_H

#include "cli/common/command.h"

/* clang-format off */
#define CTL_COMMANDS(COMMAND) \
	COMMAND(status) \
	COMMAND(doctor) \
	COMMAND(path) \
	COMMAND(events) \
	COMMAND(top) \
	COMMAND(diff) \
	COMMAND(nodes) \
	COMMAND(ports) \
	COMMAND(vports) \
	COMMAND(links) \
	COMMAND(routes) \
	COMMAND(groups) \
	COMMAND(partitions) \
	COMMAND(managers) \
	COMMAND(dump) \
	COMMAND(reload) \
	COMMAND(sweep) \
	COMMAND(rebalance) \
	COMMAND(handover) \
	COMMAND(drain) \
	COMMAND(undrain) \
	COMMAND(disable) \
	COMMAND(enable) \
	COMMAND(partition_create) \
	COMMAND(partition_add) \
	COMMAND(partition_remove) \
	COMMAND(partition_delete) \
	COMMAND(partition_log) \
	COMMAND(partition_check) \
	COMMAND(api_token_create) \
	COMMAND(api_token_delete) \
	COMMAND(api_token_list) \
	COMMAND(acknowledge) \
	COMMAND(unacknowledge) \
	COMMAND(job_add) \
	COMMAND(job_remove) \
	COMMAND(job_list) \
	COMMAND(job_show) \
	COMMAND(bugreport) \
	COMMAND(report) \
	COMMAND(export_dot) \
	COMMAND(export_slurm) \
	COMMAND(route) \
	COMMAND(verify) \
	COMMAND(compare) \
	COMMAND(whatif) \
	COMMAND(config_check) \
	COMMAND(config_import) \
	/* one line each */
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
CTL_COMMANDS(DECLARE_COMMAND)

#endif
