/* history.json, as a damaged disk or an editor may leave it. */
#include <stdlib.h>

#include "analysis/checks/all.h"
#include "analysis/history.h"

#include "analysis/findings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *document = json_loadb((const char *)data, size, 0, NULL);
	struct history *history = history_from_json(document);

	json_decref(document);
	if (!history)
		return 0;

	struct topology *first = history_topology_at(history, history_since_ms(history));
	const struct history *next =
		first ? history_advance(history, first, 5000, &(struct history_limits){ 4000, 4 }) :
			history_ref(history);
	const struct topology *known = history_known_topology(next);
	struct findings findings = { 0 };

	if (first)
		findings_check(&findings, &(struct findings_input){ first, NULL, known });
	findings_clear(&findings);
	free(history_to_text(next, 1));
	topology_unref(known);
	topology_unref(first);
	history_unref(next);
	history_unref(history);
	return 0;
}
