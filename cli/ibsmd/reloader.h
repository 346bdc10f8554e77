/*
 * Reloads, from the request to the outcome. The files are read on another thread, so that one that
 * hangs delays nothing else. Its reload is refused after a while, or gives way to a later one.
 */
#ifndef CLI_IBSMD_RELOADER_H
#define CLI_IBSMD_RELOADER_H

#include "cli/ibsmd/arguments.h"
#include "cli/ibsmd/services.h"

struct reloader;

struct reloader_setup {
	struct loop *loop; /* a loop_event */
	const struct arguments *arguments;
	struct manager *manager;
	struct services *services;
	void (*ended)(void *context, bool was_refused);
	void *context;
};

struct reloader *reloader_create(const struct reloader_setup *setup);
/* Does not wait for a file. NULL is allowed. */
void reloader_destroy(struct reloader *reloader);

/* Returns the number of this reload. */
uint64_t reloader_start(struct reloader *reloader, enum reload_kind kind);
/* NULL until that reload, or a later one, has ended. Valid until the loop runs again. */
const struct reload_outcome *reloader_outcome(const struct reloader *reloader, uint64_t number);

#endif
