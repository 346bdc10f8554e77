#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/log.h"
#include "base/whole_file.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "conf/import.h"
#include "routing/engines/registry.h"

static json_t *list_notes(const struct import *import)
{
	json_t *list = json_array();

	for (size_t i = 0; i < import->note_count; i++) {
		const struct import_note *note = &import->notes[i];

		json_array_append_new(list, json_pack("{s:s, s:i, s:s, s:b, s:b}", "option",
						      note->option, "line", (int)note->line,
						      "reason", note->reason, "missing_feature",
						      note->verdict == IMPORT_UNSUPPORTED,
						      "changed", note->verdict == IMPORT_CHANGED));
	}
	return list;
}

static void print_notes(const struct import *import, const char *path)
{
	for (size_t i = 0; i < import->note_count; i++) {
		const struct import_note *note = &import->notes[i];

		if (note->verdict != IMPORT_UNNEEDED)
			log_warning("%s:%u: %s%s: %s", path, note->line,
				    note->verdict == IMPORT_UNSUPPORTED ? "NOT SUPPORTED: " : "",
				    note->option, note->reason);
	}
}

static void print_text(char *text)
{
	for (const char *line; (line = strsep(&text, "\n")) && text;)
		output_line("%s", line);
	fflush(stdout);
}

/* If output is redirected to a file, makes it private: the shell creates it readable by all. */
static int protect_output(void)
{
	struct stat status;

	if (fstat(STDOUT_FILENO, &status) || !S_ISREG(status.st_mode) || !(status.st_mode & 077) ||
	    !fchmod(STDOUT_FILENO, status.st_mode & 0700))
		return 0;
	return command_fail(EXIT_TROUBLE, "the output would hold keys, and others can read it: %m");
}

static int write_file(const char *path, const char *text)
{
	int result = whole_file_write(path, &(struct whole_file){ .text = text });

	if (result == -EINVAL)
		return command_fail(EXIT_TROUBLE, "%s is not a regular file", path);
	return result ? command_fail(EXIT_TROUBLE, "%s: %s", path, strerror(-result)) : 0;
}

static int deliver(const struct invocation *call, const struct import *import)
{
	const char *path = option_text(call, "output", NULL);
	char *text = import_text(import, option_given(call, "all"));
	int status = path		       ? write_file(path, text) :
		     import_has_secret(import) ? protect_output() :
						 0;

	if (!status && call->json)
		output_json(json_pack("{s:s?, s:o}", "config", path ? NULL : text, "dropped",
				      list_notes(import)));
	else if (!status && !path)
		print_text(text);
	if (!status && !call->json)
		print_notes(import, call->arguments[0]);
	free(text);
	return status;
}

static bool is_engine(const char *name)
{
	return routing_engine_find(name);
}

static int run(const struct invocation *call)
{
	struct import import;
	struct error error;
	int code = import_read(call->arguments[0], is_engine, &import, &error);

	if (code)
		return command_fail(code == -EINVAL ? EXIT_UNSOUND : EXIT_TROUBLE, "%s",
				    error.text);
	code = import_make_loadable(&import, &error);

	int status = deliver(call, &import);

	import_release(&import);
	if (!status && code)
		return command_fail(EXIT_UNSOUND, "ibsmd will not start until this is mended: %s",
				    error.text);
	return status;
}

static const struct command_option options[] = {
	{ .name = "output",
	  .letter = 'o',
	  .value = "FILE",
	  .help = "write this file, for its owner alone to read" },
	{ .name = "all", .help = "also list the dropped options that turn nothing on" },
	{ 0 },
};

const struct command config_import_command = {
	.name = "config import",
	.arguments = "FILE",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Convert the configuration of OpenSM or of NVIDIA's manager",
	.details =
		"Prints the new file. What the old one turns on and ibsmd lacks, and values that\n"
		"had to change, are named in it and on standard error. The output holds the keys.\n",
	.examples = "ibsmctl config import /etc/opensm/opensm.conf --output ibsmd.conf\n",
	.options = options,
	.run = run,
};
