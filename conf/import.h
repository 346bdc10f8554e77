/* Converts the configuration file of OpenSM, or of NVIDIA's manager, to one for ibsmd. */
#ifndef CONF_IMPORT_H
#define CONF_IMPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum import_verdict {
	IMPORT_UNSUPPORTED, /* it turns on a protection or a feature that ibsmd lacks */
	IMPORT_CHANGED,	    /* ibsmd would refuse it, so it has another value or is left out */
	IMPORT_UNNEEDED,    /* it tunes what ibsmd lacks, or does in its own way */
};

/* A line that was left out or changed. Lines at their defaults go without a note. */
struct import_note {
	char *option, *reason;
	unsigned int line;
	enum import_verdict verdict;
};

struct import {
	struct setting *settings;
	struct import_note *notes;
	size_t note_count, note_capacity;
};

/* Any text file can be imported. No file that it names is opened. */
int import_read(const char *path, bool (*is_engine)(const char *name), struct import *import,
		struct error *error);
/*
 * Leaves out the options that keep the result from loading, such as those whose files are missing.
 * It fails for a partition file with a mistake, since leaving that out would open the fabric.
 */
int import_make_loadable(struct import *import, struct error *error);
/* The new file, allocated, with the notes as comments. */
char *import_text(const struct import *import, bool lists_unneeded);
bool import_has_secret(const struct import *import);
void import_release(struct import *import);

#endif
