/* Private to the REST API: what its handlers share. */
#ifndef SM_REST_CALL_H
#define SM_REST_CALL_H

#include "sm/rest/rest.h"

struct rest_call {
	struct manager *manager;

	/* For as long as the handler runs. */
	const struct rest_request *request;
	const char *user;
	const char *path_values[2]; /* what stands for each * of the route */
	json_t *fields;		    /* the body of a POST or a PUT */

	enum rest_status status;
	json_t *reply; /* NULL for an empty object */
	struct change_ticket ticket;
	struct control_call *control_call; /* if a control request carries the call out */
	enum rest_status refusal;	   /* the status if that request is refused */
};

/* Makes the reply an error. Always gives false, so that a check can end with it. */
bool rest_fail(struct rest_call *call, enum rest_status status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* These take hexadecimal text, which may be NULL. False after a failure. */
bool rest_read_pkey(struct rest_call *call, const char *text, uint16_t *pkey);
bool rest_read_guid(struct rest_call *call, const char *text, uint64_t *guid);

void rest_get_version(struct rest_call *call);
void rest_get_keys(struct rest_call *call);
void rest_get_ports(struct rest_call *call);
void rest_get_vports(struct rest_call *call);
void rest_get_partitions(struct rest_call *call);
void rest_get_partition(struct rest_call *call);

void rest_create_partition(struct rest_call *call);
void rest_delete_partition(struct rest_call *call);
void rest_set_qos(struct rest_call *call);
void rest_add_members(struct rest_call *call);
void rest_replace_members(struct rest_call *call);
void rest_remove_members_in_body(struct rest_call *call);
void rest_remove_members_in_path(struct rest_call *call);

void rest_get_jobs(struct rest_call *call);
void rest_get_ended_jobs(struct rest_call *call);
void rest_get_job(struct rest_call *call);
void rest_add_job(struct rest_call *call);
void rest_remove_job(struct rest_call *call);
/* False while control_call goes on. Otherwise its reply has become the call's. */
bool rest_finish_control_call(struct rest_call *call);

#endif
