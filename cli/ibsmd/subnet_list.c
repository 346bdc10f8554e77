#include "cli/ibsmd/subnet_list.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/whole_file.h"
#include "cli/ibsmd/blocking_call.h"
#include "fabric/dump/dump.h"

/* The file of a large fabric has tens of megabytes, so changes in quick succession are gathered. */
#define PAUSE_US SECONDS(1)

struct write {
	char *path;
	const struct topology *topology;
	const struct topology *written; /* what the file was last given, or NULL */
	int result;
	struct error error;
};

struct subnet_list {
	struct loop *loop;
	char *path;
	const struct topology *wanted, *written;
	struct blocking_call *call;
	struct loop_timer *pause;
	int result; /* of the last write to this path, or -EINPROGRESS */
	struct error error;
};

static void fill(FILE *stream, const void *topology)
{
	dump_write_subnet_list(stream, topology);
}

int subnet_list_write(const char *path, const struct topology *topology, struct error *error)
{
	struct whole_file file = { .write = fill, .context = topology, .is_public = true };
	int result = whole_file_write(path, &file);

	if (result == -EINVAL)
		return error_set(error, result, "subnet_lst_file %s is not a regular file", path);
	if (result)
		return error_set(error, -EIO, "cannot write subnet_lst_file %s: %s", path,
				 strerror(-result));
	return 0;
}

static bool are_listed_alike(const struct topology *one, const struct topology *other)
{
	if (!topology_routes_alike(one, other))
		return false;
	for (uint32_t i = 0; i < one->node_count; i++)
		if (strcmp(one->nodes[i].description, other->nodes[i].description) != 0)
			return false;
	return true;
}

/* SHARP's manager acts on every new file, so one that would be the same is not written. */
static void run_write(void *data)
{
	struct write *write = data;

	if (!write->written || !are_listed_alike(write->written, write->topology) ||
	    access(write->path, F_OK))
		write->result = subnet_list_write(write->path, write->topology, &write->error);
}

static void end_write(void *context, void *data)
{
	struct subnet_list *list = context;
	const struct write *write = data;

	list->call = NULL;
	list->result = write->result;
	list->error = write->error;
	topology_unref(list->written);
	list->written = write->result ? NULL : topology_ref(write->topology);
	if (!write->result)
		loop_timer_start(list->pause, PAUSE_US);
}

static void release_write(void *data)
{
	struct write *write = data;

	topology_unref(write->topology);
	topology_unref(write->written);
	free(write->path);
	free(write);
}

static void write_if_due(void *context)
{
	static const struct blocking_work work = { run_write, end_write, release_write };
	struct subnet_list *list = context;

	if (!list->path || !list->wanted || list->wanted == list->written || list->call ||
	    loop_timer_is_pending(list->pause))
		return;

	struct write *write = xmalloc(sizeof(*write));

	*write = (struct write){ .path = xstrdup(list->path),
				 .topology = topology_ref(list->wanted),
				 .written = list->written ? topology_ref(list->written) : NULL };
	list->call = blocking_call_start(list->loop, &work, list, write);
	if (!list->call)
		list->result = error_set(&list->error, -EAGAIN,
					 "cannot start a thread for subnet_lst_file");
}

void subnet_list_use(struct subnet_list *list, const char *path, const struct topology *topology)
{
	if (!text_is_same(path, list->path) || !topology) {
		blocking_call_abandon(list->call);
		topology_unref(list->written);
		free(list->path);
		list->call = NULL;
		list->written = NULL;
		list->path = path ? xstrdup(path) : NULL;
		list->result = -EINPROGRESS;
		loop_timer_stop(list->pause);
	}
	topology_unref(list->wanted);
	list->wanted = topology && path ? topology_ref(topology) : NULL;
	write_if_due(list);
}

int subnet_list_check(struct subnet_list *list, struct error *error)
{
	if (!list->wanted)
		return 0;
	write_if_due(list);
	*error = list->error;
	return list->result;
}

struct subnet_list *subnet_list_create(struct loop *loop)
{
	struct subnet_list *list = xcalloc(1, sizeof(*list));

	list->loop = loop;
	list->pause = loop_timer_create(loop, write_if_due, list);
	return list;
}

void subnet_list_destroy(struct subnet_list *list)
{
	subnet_list_use(list, NULL, NULL);
	loop_timer_destroy(list->pause);
	free(list);
}
