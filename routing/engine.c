#include "routing/engine.h"

#include <sched.h>
#include <string.h>

#include "base/alloc.h"

/* Below a million table entries, waking and awaiting a thread costs more than its help saves. */
enum { MAX_THREADS = 64, ENTRIES_PER_THREAD = 1000000 };

bool routing_options_name_engine(const struct routing_options *options, const char *name)
{
	static const char separators[] = ", \t";

	for (const char *item = options->engines; item && *item;) {
		size_t length = strcspn(item, separators);

		if (length == strlen(name) && !strncasecmp(item, name, length))
			return true;
		item += length + strspn(item + length, separators);
	}
	return false;
}

bool routing_options_level_is_top_bit(const struct routing_options *options)
{
	return options->qos_levels > SL_COUNT / 2 &&
	       routing_options_name_engine(options, "torus-2QoS");
}

int routing_threads(const struct routing_input *in)
{
	cpu_set_t usable;

	if (in->options->threads)
		return (int)MIN(in->options->threads, MAX_THREADS);
	if (sched_getaffinity(0, sizeof(usable), &usable))
		return 1;
	int useful =
		(int)(in->topology->switch_count * in->topology->top_lid / ENTRIES_PER_THREAD) + 1;

	return MIN(CPU_COUNT(&usable), MIN(useful, MAX_THREADS));
}

int routing_engine_run(const struct routing_engine *engine, const struct routing_input *in,
		       struct tables *out, const struct routing_engine **chosen, struct error *why)
{
	*chosen = engine;
	why->text[0] = '\0';
	return engine->delegate ? engine->delegate(in, out, chosen, why) :
				  engine->route(in, out, why);
}
