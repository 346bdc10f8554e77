/* Each input is NODES for a small fabric, with a NUL between its words. */
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "fabric/lids.h"
#include "fabric/node_set.h"
#include "tests/fuzz/input_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct topology *fabric;
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	const char **words = xcalloc(size + 1, sizeof(*words));
	size_t count = 0, marked = 0;
	struct node_set set;
	struct error error;

	if (!fabric) {
		generate_fabric(&(struct recipe){ .shape = "rail", .sizes = { 2, 4, 2 } }, &fabric,
				&error);
		lids_assign(fabric, &(struct lid_rules){ 0 });
	}
	for (const char *word = text; word <= text + size; word += strlen(word) + 1)
		words[count++] = word;
	if (!node_set_resolve(fabric, words, count, size % 4, &set, &error)) {
		for (uint32_t node = 0; node < fabric->node_count; node++)
			marked += set.has_node[node];
		assert(marked == set.node_count && marked + set.absent_guid_count);
		node_set_clear(&set);
	}
	free(words);
	free(text);
	return 0;
}
