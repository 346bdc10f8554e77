#include "tests/support/store_memory.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "base/alloc.h"

struct memory_store {
	struct store store;
	json_t *documents;
	int save_failure;
};

static struct memory_store *as_memory(struct store *store)
{
	return CONTAINER_OF(store, struct memory_store, store);
}

static int load(struct store *store, const char *name, char **text, struct error *error)
{
	const json_t *document = json_object_get(as_memory(store)->documents, name);

	if (!document)
		return error_set(error, -ENOENT, "cannot read %s: %s", name, strerror(ENOENT));
	*text = xstrdup(json_string_value(document));
	return 0;
}

static int save(struct store *store, const char *name, const char *text, struct error *error)
{
	int code = as_memory(store)->save_failure;

	if (code)
		return error_set(error, code, "cannot write %s: %s", name, strerror(-code));
	json_object_set_new(as_memory(store)->documents, name, json_string_nocheck(text));
	return 0;
}

static int append(struct store *store, const char *name, const char *text, bool is_synced,
		  struct error *error)
{
	const json_t *document = json_object_get(as_memory(store)->documents, name);

	if (!document)
		return error_set(error, -ENOENT, "cannot write %s: %s", name, strerror(ENOENT));

	char *whole = xasprintf("%s%s", json_string_value(document), text);
	int result = save(store, name, whole, error);

	free(whole);
	return result;
}

static void set_aside(struct store *store, const char *name)
{
	json_t *documents = as_memory(store)->documents;
	char *damaged = xasprintf("%s.damaged", name);

	json_object_set(documents, damaged, json_object_get(documents, name));
	json_object_del(documents, name);
	free(damaged);
}

static void destroy(struct store *store)
{
	json_decref(as_memory(store)->documents);
	free(as_memory(store));
}

struct store *store_memory_create(void)
{
	struct memory_store *store = xmalloc(sizeof(*store));

	*store = (struct memory_store){ { load, save, set_aside, destroy, append, NULL },
					json_object(),
					0 };
	return &store->store;
}

void store_memory_fail_saves(struct store *store, int code)
{
	as_memory(store)->save_failure = code;
}
