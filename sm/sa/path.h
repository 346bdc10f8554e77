/* One path between two end ports: its partition, SL, MTU and rate, as PathRecord gives them. */
#ifndef SM_SA_PATH_H
#define SM_SA_PATH_H

#include "sm/model/view.h"

struct visibility;

/* Zero but for the two ports, it asks for any path. */
struct path_request {
	uint32_t source, destination; /* end ports, or virtual functions: see sm/sa/ends.h */
	uint16_t slid, dlid;	      /* 0 for the port's first */
	uint16_t pkey;		      /* 0 for the lowest partition that lets them talk */
	bool has_service_id, has_qos_class, has_sl;
	uint64_t service_id;
	uint16_t qos_class;
	uint8_t sl;
};

struct path {
	uint16_t slid, dlid;
	uint16_t pkey;			    /* as the source holds it, with its membership bit */
	const struct partition *partition;  /* lives as long as the view */
	uint8_t sl, mtu, rate, packet_life; /* the SA's codes */
	bool reversible;
	struct qos_level qos; /* its name and rule are NULL if no rule matched */
};

enum path_verdict {
	PATH_FOUND,
	PATH_NO_PARTITION,
	PATH_NO_ROUTE,
	PATH_WRONG_SL,
	PATH_SL_DROPPED,
};

/* Why there is no path, as a clause for people. */
const char *path_verdict_text(enum path_verdict verdict);

/*
 * A view made from a dump needs only topology, tables and config. Leave nodes, ports and pkeys
 * NULL: the partition policy is then taken to be in place, and an unknown MTU to be 4096.
 * local_port is the manager's, or NO_INDEX.
 */
enum path_verdict path_resolve(const struct visibility *visibility,
			       const struct path_request *request, struct path *path);

/* The request for the way that a path takes, with physical ports in place of virtual functions. */
struct path_request path_between_ports(const struct visibility *visibility,
				       const struct path_request *request);

/* What an end port can send and receive, as the SA's codes. */
uint8_t path_port_mtu(const struct view *view, uint32_t port);
uint8_t path_port_rate(const struct view *view, uint32_t port);

#endif
