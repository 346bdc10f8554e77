#include "cli/ibsmctl/completion.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/ibsmctl/source.h"
#include "fabric/names.h"

/* Any host can name itself, and the shell expands what it is offered. */
static bool is_plain_word(const char *word)
{
	return *word != '-' && text_is_plain_name(word, SIZE_MAX);
}

void completion_list_nodes(const struct program *program, const struct command *command)
{
	const char *arguments = command->arguments ? command->arguments : "";
	bool takes_any = strstr(arguments, "NODE") || strstr(arguments, "FROM");
	struct invocation call = { .program = program, .command = command };
	struct source source;

	if ((!takes_any && !strstr(arguments, "SWITCH")) ||
	    source_open(&call, SOURCE_CABLES, &source))
		return;
	for (uint32_t i = 0; i < source.topology->node_count; i++) {
		const struct node *node = &source.topology->nodes[i];
		struct host_name host = names_host_of(node->description);

		if ((takes_any || node->type == NODE_SWITCH) && !node->is_aggregation &&
		    is_plain_word(host.text))
			puts(host.text);
	}
	source_close(&source);
}
