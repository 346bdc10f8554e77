/* The options of NVIDIA's manager that ibsmd lacks, and which of their values turn a feature on. */
#ifndef CONF_IMPORT_FEATURES_H
#define CONF_IMPORT_FEATURES_H

struct foreign_option {
	const char *pattern; /* of names, as for fnmatch() */
	const char *off;     /* values, joined by '|', that turn nothing on */
	const char *lack;    /* completes "ibsmd has no ..."; NULL if no value turns anything on */
};

/* NULL for a name that neither manager is known to have. */
const struct foreign_option *foreign_option_find(const char *name);
/* The missing feature that this value would turn on, or NULL. */
const char *foreign_option_lack(const struct foreign_option *option, const char *text);

#endif
