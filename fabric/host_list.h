/*
 * Slurm's host lists, such as "node[01-12,20]" and "rack[1-2]n[1-4]". Brackets that hold anything
 * but numbers are left alone, so a list may also be a shell pattern.
 */
#ifndef FABRIC_HOST_LIST_H
#define FABRIC_HOST_LIST_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* The length of the first item in text, which ends at a comma outside brackets or at a newline. */
size_t host_list_item_length(const char *text);

/*
 * Hands each name of one item to take, in the order written, and stops at its first failure: take
 * must limit their number. A * after a list does not lengthen the list's number, so "c[1-12]*"
 * gives patterns that fit "c1-ib" but not "c13". The shell's own "[0-3]*" keeps its meaning.
 */
int host_list_expand(const char *item, int (*take)(void *context, const char *name), void *context,
		     struct error *error);

/* Whether item has a list such as "[12]", which a shell reads as 1 or 2, and Slurm as 12. */
bool host_list_has_lone_number(const char *item);

#endif
