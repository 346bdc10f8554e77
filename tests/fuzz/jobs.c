/* Each input is read as a small fabric's file of jobs, as a pattern, and as both state files. */
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "fabric/lids.h"
#include "sm/store/job_store.h"
#include "tests/fuzz/input_file.h"
#include "tests/support/loop_virtual.h"
#include "tests/support/store_memory.h"

static void read_as_state(const char *name, const uint8_t *data, size_t size)
{
	struct loop *loop = loop_virtual_create();
	struct store *store = store_memory_create();
	struct job_store *jobs = NULL;
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct error error;

	store->save(store, name, text, &error);
	job_store_open(loop, store, &jobs, &error);
	job_store_close(jobs);
	store->destroy(store);
	loop_virtual_destroy(loop);
	free(text);
}

static void read_as_pattern(const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	uint32_t servers = size % 40;
	struct job_pattern pattern;

	job_pattern_parse(text, servers, &pattern, NULL);
	for (size_t i = 0; i < pattern.flow_count; i++)
		assert(pattern.flows[i].from < servers && pattern.flows[i].to < servers &&
		       pattern.flows[i].from != pattern.flows[i].to && pattern.flows[i].parts);
	job_pattern_clear(&pattern);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct topology *fabric;
	struct job_list jobs;
	struct error error;

	if (!fabric) {
		generate_fabric(&(struct recipe){ .shape = "rail", .sizes = { 2, 4, 2 } }, &fabric,
				&error);
		lids_assign(fabric, &(struct lid_rules){ 0 });
	}
	job_list_read(input_file(data, size), fabric, &jobs, &error);
	for (size_t i = 0; i < jobs.count; i++)
		assert(jobs.jobs[i]->server_count && jobs.jobs[i]->rail_count);
	job_list_clear(&jobs);
	read_as_pattern(data, size);
	read_as_state("jobs.json", data, size);
	read_as_state("ended_jobs.json", data, size);
	return 0;
}
