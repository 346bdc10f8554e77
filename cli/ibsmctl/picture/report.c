/* One HTML page that needs nothing else: the files of page/, with the fabric as JSON. */
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/picture/measured_traffic.h"
#include "cli/ibsmctl/picture/page.h"
#include "cli/ibsmctl/picture/report_data.h"
#include "cli/ibsmctl/routes/job_judgement.h"

/* Inside a script element, only a '<' can start markup. JSON has them in strings alone. */
static int print_without_markup(const char *text, size_t length, void *context)
{
	for (size_t i = 0; i < length; i++)
		if (text[i] == '<')
			fputs("\\u003c", stdout);
		else
			putchar_unlocked(text[i]);
	return 0;
}

/* The page's security policy lets only the script with this hash run. */
static void print_script_hash(void)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	char text[sodium_base64_ENCODED_LEN(sizeof(hash), sodium_base64_VARIANT_ORIGINAL)];

	crypto_hash_sha256(hash, (const unsigned char *)page_script, strlen(page_script));
	fputs(sodium_bin2base64(text, sizeof(text), hash, sizeof(hash),
				sodium_base64_VARIANT_ORIGINAL),
	      stdout);
}

/* Prints the template up to a marker, and returns what follows that. */
static const char *print_until(const char *template, const char *marker)
{
	const char *found = strstr(template, marker);

	fwrite(template, 1, (size_t)(found - template), stdout);
	return found + strlen(marker);
}

static void print_page(const json_t *data)
{
	const char *rest = print_until(page_html, "@SCRIPT_HASH@");

	print_script_hash();
	rest = print_until(rest, "@STYLE@");
	fputs(page_style, stdout);
	rest = print_until(rest, "@DATA@");
	json_dump_callback(data, print_without_markup, NULL, JSON_COMPACT);
	rest = print_until(rest, "@SCRIPT@");
	fputs(page_script, stdout);
	fputs(rest, stdout);
}

/* Not every user may see the daemon's jobs, and the page does without them then. */
static void add_running_jobs(const struct invocation *call, json_t *data)
{
	struct reply reply = { 0 };

	if (!client_try(call, "jobs", NULL, &reply) && json_array_size(reply.items))
		json_object_set(data, "jobs", reply.items);
	reply_clear(&reply);
}

static int run(const struct invocation *call)
{
	struct source source;
	struct job_list jobs;

	if (!call->json && isatty(STDOUT_FILENO))
		return command_misused(call,
				       "send the page to a file: ibsmctl report > fabric.html");

	int status = source_open(
		call, option_given(call, "jobs") ? SOURCE_ROUTES : SOURCE_ROUTES_IF_ANY, &source);
	if (status)
		return status;
	status = job_judgement_take(call, &source, &jobs);
	if (status) {
		source_close(&source);
		return status;
	}

	double *gbps = source.live ? measured_traffic(call, source.topology) : NULL;
	json_t *data = report_data(call, &source, gbps);

	free(gbps);
	if (option_given(call, "jobs"))
		job_judgement_add(data, source.tables, &jobs);
	else if (source.live)
		add_running_jobs(call, data);
	job_list_clear(&jobs);
	if (call->json)
		output_json(json_incref(data));
	else
		print_page(data);
	json_decref(data);
	source_close(&source);
	return EXIT_SOUND;
}

static const struct command_option options[] = {
	{ .name = "jobs",
	  .value = "FILE",
	  .help = "show what these jobs get, in place of the daemon's; a dump is routed for them" },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "Print a web page with the fabric, its load and what is wrong with it",
	.details = "The page is one file that loads nothing else, so it can be mailed or kept.\n",
	.examples = "ibsmctl report > fabric.html\n"
		    "# The routes that another manager has installed\n"
		    "ibsmctl report --dump fabric.topo --tables opensm-lfts.dump > today.html\n",
	.options = options,
	.shared_options = source_options,
	.run = run,
};
