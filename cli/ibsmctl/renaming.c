#include "cli/ibsmctl/renaming.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What stands between the name and the GUID in a port_label(). */
#define LABEL_JOINT "\" (0x"

int renaming_load(const struct invocation *call, struct name_map **names, struct error *error)
{
	const char *path = option_text(call, "node-name-map", NULL);

	return path ? name_map_read(path, names, error) : 0;
}

static json_t *rename_labels(const struct name_map *names, const char *text)
{
	char *renamed;
	size_t length;
	FILE *stream = open_memstream(&renamed, &length);

	if (!stream)
		abort();
	for (const char *joint; (joint = strstr(text, LABEL_JOINT)); text = joint + 1) {
		const char *name =
			name_map_find(names, strtoull(joint + strlen(LABEL_JOINT), NULL, 16));
		const char *quote = memrchr(text, '"', (size_t)(joint - text));

		if (name && quote)
			fprintf(stream, "%.*s\"%s\"", (int)(quote - text), text, name);
		else
			fprintf(stream, "%.*s\"", (int)(joint - text), text);
	}
	fputs(text, stream);
	fclose(stream);

	json_t *result = json_text(renamed);
	free(renamed);
	return result;
}

void renaming_apply(const struct name_map *names, json_t *value)
{
	const char *name = name_map_find(names, json_get_guid(value, "guid")), *key;
	json_t *member;
	size_t index;

	if (name)
		json_put_text(value, "name", name);
	if (*json_get_text(value, "text"))
		json_put(value, "text", rename_labels(names, json_get_text(value, "text")));
	json_object_foreach(value, key, member)
		renaming_apply(names, member);
	json_array_foreach(value, index, member)
		renaming_apply(names, member);
}
