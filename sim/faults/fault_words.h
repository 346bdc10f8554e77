/* Parses the arguments of one fault into a struct fault. Only the script reader includes this. */
#ifndef SIM_FAULTS_FAULT_WORDS_H
#define SIM_FAULTS_FAULT_WORDS_H

#include "sim/core/model.h"
#include "sim/hosts/hosts.h"

/* A plain value. Each kind of argument has its member; the second NODE and PORT have their own. */
struct fault {
	struct lab *lab;
	const struct fault_verb *verb;
	uint32_t node, port, other_node, other_port; /* NO_INDEX if not given */
	uint64_t count, time_us;
	bool per_second;
	double chance;
	unsigned int lanes;
	enum link_speed speed;
	enum lab_counter counter;
	enum lab_hosts hosts;
	enum lab_quirk quirk;
	enum vport_quirk vport_quirk;
	uint64_t guid;
	bool shares_lid;
	uint32_t vport; /* the function that NODE names, or NO_INDEX */
	char text[NODE_DESCRIPTION_BYTES + 1];
};

struct fault_verb {
	const char *name;
	const char *usage; /* the kinds of its arguments, in brackets where optional */
	void (*inject)(const struct fault *fault);
};

/* previous is what the word "same" refers to, or NULL. */
int fault_read_arguments(struct fault *fault, const char *const *words,
			 const struct fault *previous, struct error *error);
/* Seconds, or a number with us, ms, s or min. */
int fault_read_time(const char *word, uint64_t *time_us, struct error *error);

#endif
