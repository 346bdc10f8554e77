#include "cli/ibsm-lab/commands.h"

#define LIST_COMMAND(name) &name##_command,
static const struct command *const commands[] = { LAB_COMMANDS(LIST_COMMAND) NULL };

static const struct program ibsm_lab = {
	.name = "ibsm-lab",
	.summary = "Simulate an InfiniBand fabric, and run real programs on it",
	.examples = "ibsm-lab run fabric.topo -- ibsmd --once\n",
	.commands = commands,
};

int main(int argc, char **argv)
{
	return program_run(&ibsm_lab, argc, argv);
}
