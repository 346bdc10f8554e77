#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/completion.h"

#define LIST_COMMAND(name) &name##_command,
static const struct command *const commands[] = { CTL_COMMANDS(LIST_COMMAND) NULL };

static const struct command_option options[] = {
	{ .name = "socket",
	  .value = "PATH",
	  .help = "the daemon's socket (default: $IBSM_SOCKET)" },
	{ .name = "node-name-map",
	  .value = "FILE",
	  .help = "names for nodes, as in infiniband-diags" },
	{ 0 },
};

static const struct program ibsmctl = {
	.name = "ibsmctl",
	.summary = "See, explain and rehearse what the InfiniBand subnet manager ibsmd does",
	.examples = "ibsmctl status\n"
		    "ibsmctl doctor\n"
		    "ibsmctl path node01 node02\n"
		    "ibsmctl events --since 1h\n",
	.commands = commands,
	.options = options,
	.complete_argument = completion_list_nodes,
};

int main(int argc, char **argv)
{
	return program_run(&ibsmctl, argc, argv);
}
