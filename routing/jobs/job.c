#include "routing/jobs/job.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/lines.h"
#include "base/text.h"
#include "fabric/guid_list.h"
#include "fabric/names.h"
#include "fabric/node_set.h"

int job_check_name(const char *name, struct error *error)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (length && name[length] && strchr("-_.+:", name[length])))
		length++;
	if (length && length <= JOB_NAME_BYTES && !name[length])
		return 0;
	return error_set(
		error, -EINVAL,
		"a job's name starts with a letter or digit, goes on with those and \"-_.+:\", and has at most %d characters",
		JOB_NAME_BYTES);
}

struct job *job_create(const char *name, uint32_t server_count, uint32_t rail_count)
{
	struct job *job = xcalloc(1, sizeof(*job));

	snprintf(job->name, sizeof(job->name), "%s", name);
	job->server_count = server_count;
	job->rail_count = rail_count;
	job->ports = xcalloc(job_place_count(job), sizeof(*job->ports));
	job->references = 1;
	job_set_pattern(job, DEFAULT_JOB_PATTERN, NULL);
	return job;
}

int job_set_pattern(struct job *job, const char *text, struct error *error)
{
	struct job_pattern pattern;
	int code = job_pattern_parse(text, job->server_count, &pattern, error);

	if (code)
		return code;
	job_pattern_clear(&job->pattern);
	job->pattern = pattern;
	return 0;
}

const struct job *job_ref(const struct job *job)
{
	UNCONST(struct job, job)->references++;
	return job;
}

void job_unref(const struct job *job)
{
	struct job *counted = UNCONST(struct job, job);

	if (!job || --counted->references)
		return;
	job_pattern_clear(&counted->pattern);
	free(counted->ports);
	free(counted);
}

bool job_is_alike(const struct job *one, const struct job *other)
{
	return one->server_count == other->server_count && one->rail_count == other->rail_count &&
	       one->pkey == other->pkey && !strcmp(one->pattern.text, other->pattern.text) &&
	       !memcmp(one->ports, other->ports, job_place_count(one) * sizeof(*one->ports));
}

struct server {
	uint32_t ports[JOB_MAX_RAILS];
	uint32_t count;
};

struct servers {
	struct server *list;
	size_t count, capacity;
	json_t *numbers; /* by host name */
};

/* An adapter that nobody has named is a server of its own. */
static struct server *server_of(struct servers *servers, const struct node *node)
{
	struct host_name host;

	if (!names_real_host(node->description, &host))
		snprintf(host.text, sizeof(host.text), " %u", node->first_port);
	if (!json_object_get(servers->numbers, host.text)) {
		json_put_count(servers->numbers, host.text, servers->count);
		ARRAY_PUSH(servers->list, servers->count, servers->capacity)->count = 0;
	}
	return &servers->list[json_get_integer(servers->numbers, host.text)];
}

static int group_ports(const struct topology *topology, const uint32_t *ports, size_t count,
		       struct servers *servers, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t port = ports[i];
		const struct node *node = topology_node_of(topology, port);

		if (node->type == NODE_SWITCH || node->is_aggregation)
			return error_set(error, -EINVAL, "%s is not a host",
					 topology_label(topology, port).text);

		struct server *server = server_of(servers, node);

		if (server->count == JOB_MAX_RAILS)
			return error_set(error, -E2BIG, "the server of %s has more than %d ports",
					 topology_label(topology, port).text, JOB_MAX_RAILS);
		server->ports[server->count++] = port;
	}
	return 0;
}

/* "mlx5_3" for "node07 mlx5_3". */
static const char *adapter_name(const struct topology *topology, uint32_t port)
{
	const char *description = topology_node_of(topology, port)->description;

	return description + strcspn(description, " ");
}

/*
 * Gives each port the rail on which the widest server has an adapter of the same name, so that a
 * missing adapter does not shift the others. A port without such a match takes the next rail.
 */
static void place_on_rails(const struct topology *topology, const struct server *server,
			   const struct server *widest, uint64_t *guids)
{
	uint32_t next = 0;

	for (uint32_t i = 0; i < server->count; i++) {
		uint32_t port = server->ports[i], last = widest->count - (server->count - i);
		uint32_t rail = next;

		while (rail <= last && strcmp(adapter_name(topology, port),
					      adapter_name(topology, widest->ports[rail])) != 0)
			rail++;
		rail = rail <= last ? rail : next;
		guids[rail] = topology->ports[port].guid;
		next = rail + 1;
	}
}

static struct job *job_of_servers(const struct topology *topology, const char *name,
				  const struct servers *servers)
{
	const struct server *widest = servers->list;

	for (size_t i = 1; i < servers->count; i++)
		if (servers->list[i].count > widest->count)
			widest = &servers->list[i];

	struct job *job = job_create(name, (uint32_t)servers->count, widest->count);

	for (size_t i = 0; i < servers->count; i++)
		place_on_rails(topology, &servers->list[i], widest,
			       job->ports + i * job->rail_count);
	return job;
}

int job_of_ports(const struct topology *topology, const char *name, const uint32_t *ports,
		 size_t port_count, struct job **job, struct error *error)
{
	struct servers servers = { .numbers = json_object() };
	int code = group_ports(topology, ports, port_count, &servers, error);

	if (!code && servers.list)
		*job = job_of_servers(topology, name, &servers);
	else if (!code)
		code = error_set(error, -ENOENT, "none of these nodes has a cable");
	json_decref(servers.numbers);
	free(servers.list);
	return code;
}

int job_resolve(const struct topology *topology, const char *name, const char *const *words,
		size_t word_count, struct job **job, struct error *error)
{
	struct node_set set;
	int code = job_check_name(name, error);

	if (!code)
		code = node_set_resolve(topology, words, word_count, 0, &set, error);
	if (code)
		return code;
	code = job_of_ports(topology, name, set.end_ports, set.end_port_count, job, error);
	node_set_clear(&set);
	return code;
}

const struct job *job_list_find(const struct job_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->jobs[i]->name, name))
			return list->jobs[i];
	return NULL;
}

static uint64_t first_shared_port(const struct job *job, const struct guid_list *sorted)
{
	for (size_t place = 0; place < job_place_count(job); place++)
		if (job->ports[place] && guid_list_has(sorted, job->ports[place]))
			return job->ports[place];
	return 0;
}

int job_list_admit(const struct job_list *list, const struct job *job,
		   const struct topology *topology, struct error *error)
{
	size_t count = job_place_count(job);
	int code = 0;

	if (job_list_find(list, job->name))
		return error_set(error, -EEXIST, "there is a job %s already", job->name);
	if (list->count >= MAX_JOBS)
		return error_set(error, -E2BIG, "there can be at most %d jobs", MAX_JOBS);

	struct guid_list sorted = { xmemdup(job->ports, count * sizeof(*job->ports)), count };

	guid_list_sort(&sorted);
	for (size_t i = 0; !code && i < list->count; i++) {
		uint64_t guid = first_shared_port(list->jobs[i], &sorted);

		if (guid)
			code = error_set(
				error, -EBUSY, "%s is in job %s already",
				topology_label(topology, topology_find_end_port(topology, guid))
					.text,
				list->jobs[i]->name);
	}
	free(sorted.guids);
	return code;
}

void job_list_append(struct job_list *list, const struct job *job)
{
	*ARRAY_PUSH(list->jobs, list->count, list->capacity) = job_ref(job);
}

void job_list_remove(struct job_list *list, const struct job *job)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->jobs[i] != job)
			list->jobs[kept++] = list->jobs[i];
	if (kept < list->count)
		job_unref(job);
	list->count = kept;
}

struct job_list job_list_copy(const struct job_list *list)
{
	struct job_list copy = { 0 };

	for (size_t i = 0; i < list->count; i++)
		job_list_append(&copy, list->jobs[i]);
	return copy;
}

void job_list_clear(struct job_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		job_unref(list->jobs[i]);
	free(list->jobs);
	*list = (struct job_list){ 0 };
}

struct reader {
	const struct topology *topology;
	struct job_list *list;
};

/* Ends the list of servers where a pattern follows it, and returns that pattern or NULL. */
static const char *cut_pattern(char *nodes)
{
	static const char key[] = "pattern=";

	for (char *blank = nodes; (blank = strpbrk(blank, " \t")); blank++) {
		if (strncasecmp(blank + 1, key, strlen(key)) != 0)
			continue;
		*blank = '\0';
		return blank + 1 + strlen(key);
	}
	return NULL;
}

static int read_job(void *context, struct line *line)
{
	struct reader *reader = context;
	char *name = line_without_comment(line), *nodes = name + strcspn(name, " \t");
	struct job *job = NULL;
	struct error why;

	if (!*name)
		return 0;
	if (!*nodes)
		return line_fail(line, "a job is a name, a space and its servers");
	*nodes++ = '\0';

	const char *pattern = cut_pattern(nodes);
	const char *word = text_trim(nodes);
	int code = job_resolve(reader->topology, name, &word, 1, &job, &why);

	/* Servers may be separated by spaces too, unless those are part of a description. */
	if (code == -ENOENT && strpbrk(word, " \t")) {
		for (char *blank = nodes; (blank = strpbrk(blank, " \t"));)
			*blank = ',';
		code = job_resolve(reader->topology, name, &word, 1, &job, &why);
	}
	if (job && pattern)
		code = job_set_pattern(job, pattern, &why);
	if (job && !code)
		code = job_list_admit(reader->list, job, reader->topology, &why);
	if (job && !code)
		job_list_append(reader->list, job);
	job_unref(job);
	return code ? line_fail(line, "%s", why.text) : 0;
}

int job_list_read(const char *path, const struct topology *topology, struct job_list *list,
		  struct error *error)
{
	*list = (struct job_list){ 0 };

	int code = lines_read(path, MEBIBYTES(16), read_job, &(struct reader){ topology, list },
			      error);

	if (code)
		job_list_clear(list);
	return code;
}
