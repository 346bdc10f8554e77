#include "cli/ibsmd/control_group.h"

#include <errno.h>
#include <grp.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ibsmd/blocking_call.h"

#define HUNG_AFTER_US SECONDS(2)

/* For a group's entry, which lists all its members. */
enum { FIRST_ENTRY_BYTES = 4096, MAX_ENTRY_BYTES = 64 << 20 };

struct lookup {
	char *name;
	gid_t id;
};

struct control_group {
	struct loop *loop;
	void (*changed)(void *context, gid_t id);
	void *context;
	char *name;
	gid_t id;
	bool has_answer;
	struct blocking_call *call;
	uint64_t asked_us;
};

static void look_up(void *data)
{
	struct lookup *lookup = data;
	struct group entry, *found = NULL;
	uint64_t number;
	int code = ERANGE;

	for (size_t size = FIRST_ENTRY_BYTES; code == ERANGE && size <= MAX_ENTRY_BYTES;
	     size *= 4) {
		char *room = xmalloc(size);

		code = getgrnam_r(lookup->name, &entry, room, size, &found);
		free(room);
	}
	if (found)
		lookup->id = entry.gr_gid;
	else if (text_to_unsigned(lookup->name, NO_GROUP - 1, &number))
		lookup->id = (gid_t)number;
}

static void release_lookup(void *data)
{
	free(((struct lookup *)data)->name);
	free(data);
}

static void set_id(struct control_group *group, gid_t id)
{
	group->id = id;
	group->changed(group->context, id);
}

static void on_answer(void *context, void *data)
{
	struct control_group *group = context;

	group->call = NULL;
	group->has_answer = true;
	set_id(group, ((const struct lookup *)data)->id);
}

static void ask(struct control_group *group)
{
	static const struct blocking_work work = { look_up, on_answer, release_lookup };
	struct lookup lookup = { xstrdup(group->name), NO_GROUP };

	group->asked_us = loop_now_us(group->loop);
	group->call =
		blocking_call_start(group->loop, &work, group, xmemdup(&lookup, sizeof(lookup)));
}

struct control_group *control_group_create(struct loop *loop,
					   void (*changed)(void *context, gid_t id), void *context)
{
	struct control_group group = {
		.loop = loop, .changed = changed, .context = context, .id = NO_GROUP
	};

	return xmemdup(&group, sizeof(group));
}

void control_group_destroy(struct control_group *group)
{
	blocking_call_abandon(group->call);
	free(group->name);
	free(group);
}

void control_group_use(struct control_group *group, const char *name)
{
	blocking_call_abandon(group->call);
	group->call = NULL;
	group->has_answer = false;
	if (!text_is_same(name, group->name))
		set_id(group, NO_GROUP);
	free(group->name);
	group->name = name ? xstrdup(name) : NULL;
	if (name)
		ask(group);
}

gid_t control_group_id(const struct control_group *group)
{
	return group->id;
}

int control_group_check(struct control_group *group, struct error *error)
{
	if (!group->name || (group->has_answer && group->id != NO_GROUP))
		return 0;
	if (!group->call)
		ask(group);
	if (loop_now_us(group->loop) - group->asked_us > HUNG_AFTER_US)
		return error_set(error, -ETIMEDOUT,
				 "control_group: looking up the group \"%s\" gets no answer",
				 group->name);
	if (!group->has_answer)
		return -EINPROGRESS;
	return error_set(error, -ENOENT, "control_group: this host has no group \"%s\"",
			 group->name);
}
