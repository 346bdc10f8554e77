/*
 * The REST API for partitions, without its server: a request in, a status and JSON out. Its paths
 * and fields are those that the clients of NVIDIA's UFM use. See docs/tenants.md.
 */
#ifndef SM_REST_REST_H
#define SM_REST_REST_H

#include "base/json.h"
#include "sm/control/control.h"

enum { REST_MAX_BODY_BYTES = 512 << 10 };

enum rest_method { REST_GET, REST_POST, REST_PUT, REST_DELETE };

enum rest_status {
	REST_OK = 200,
	REST_ACCEPTED = 202,
	REST_BAD_REQUEST = 400,
	REST_UNAUTHORIZED = 401,
	REST_FORBIDDEN = 403,
	REST_NOT_FOUND = 404,
	REST_BAD_METHOD = 405,
	REST_UNAVAILABLE = 503,
};

struct rest_request {
	const struct control *control; /* for the calls about jobs, which do not exist without it */
	enum rest_method method;
	const char *path;	   /* decoded, without the query */
	const char *authorization; /* the header; NULL if there is none */
	bool wants_guids, wants_qos, wants_only_hosts;
	const char *body;
	size_t body_length;
	struct loop_timer *wake; /* optional: started when a change has been stored */
};

struct rest_call;

/* Carries out a request, which is needed no longer. */
struct rest_call *rest_call_create(struct manager *manager, const struct rest_request *request);
/* 0 while its change is being saved. Otherwise the status, and a body that the call owns. */
enum rest_status rest_call_reply(struct rest_call *call, const json_t **body);
void rest_call_destroy(struct rest_call *call);

#endif
