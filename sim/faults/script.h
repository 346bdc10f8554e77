/*
 * Faults as text: the words of `ibsm-lab fault`, and scripts with a time and a fault on each line.
 */
#ifndef SIM_FAULTS_SCRIPT_H
#define SIM_FAULTS_SCRIPT_H

#include "sim/core/types.h"

enum { SCRIPT_MAX_WORDS = 8 };

int lab_find_end_port(const struct lab *lab, const char *text, uint32_t *port, struct error *error);

/* words ends with NULL. */
int script_apply(struct lab *lab, const char *const *words, struct error *error);
/* Reads and checks the whole file, and schedules its faults, counting from now. */
int script_load(struct lab *lab, const char *path, struct error *error);

#endif
