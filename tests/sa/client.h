/* A client of the SA on a rig's lab, which waits for each answer in virtual time. */
#ifndef TESTS_SA_CLIENT_H
#define TESTS_SA_CLIENT_H

#include "mad/notice.h"
#include "mad/sa_records.h"
#include "sm/sa/inspect.h"
#include "tests/support/files.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum {
	GET = UMAD_METHOD_GET,
	SET = UMAD_METHOD_SET,
	GET_TABLE = UMAD_SA_METHOD_GET_TABLE,
	DELETE = UMAD_SA_METHOD_DELETE,
	NO_ANSWER = -1,
	DEFAULT_SA_KEY = 1,
	FULL = 1,
	NON_MEMBER = 2,
	SEND_ONLY = 4,
	SEND_ONLY_FULL = 8,
	IPOIB_QKEY = 0xb1b,
};

struct question {
	struct sa_record record;
	uint64_t mask;
};

struct client {
	struct rig *rig;
	uint32_t port;
	uint64_t key; /* sent with each request */
	struct mad_port *mad_port;
	uint32_t tid;
	unsigned int pending, failures;

	/* The last answer. */
	int status;
	const struct sa_layout *layout;
	uint8_t *answer;
	size_t count;

	struct notice *reports;
	size_t report_count, report_capacity;
};

/* A fabric with manager 0 on the first host, settled. */
struct rig *subnet_up(const char *recipe, const struct rig_files *files);
struct sa_counts master_counts(const struct rig *rig);
uint64_t host_guid(const struct rig *rig, unsigned int host);

/* host is a position, as for rig_host(). */
struct client *client_open(struct rig *rig, unsigned int host);
/* On any end port of the lab, such as a virtual port. */
struct client *client_open_at(struct rig *rig, uint32_t port);
void client_close(struct client *client);

void question_put(struct question *question, unsigned int field, uint64_t value);
void question_select(struct question *question, unsigned int field, unsigned int selector,
		     unsigned int value);
/* With the prefix that the port holds. */
void question_put_gid(struct question *question, unsigned int field, const struct rig *rig,
		      uint32_t port);

void client_send(struct client *client, uint8_t method, const struct question *question);
/* Until nothing is pending. Gives the last status, or NO_ANSWER. */
int client_wait(struct client *client);
int client_ask(struct client *client, uint8_t method, const struct question *question);
/* The number of records of one kind that the client is shown. */
size_t client_count(struct client *client, const struct sa_layout *layout);

struct sa_record client_record(const struct client *client, size_t index);
/* Of the answer's first record. */
uint64_t client_field(const struct client *client, unsigned int field);
/* Reports of that trap whose GID ends in guid. */
unsigned int client_reports(const struct client *client, uint16_t trap, uint64_t guid);

struct question path_question(const struct rig *rig, uint32_t source, uint32_t destination);
/* For an IPv4 group of a partition, with all that it takes to create it. */
struct question join_question(const struct client *client, uint16_t pkey, uint32_t group,
			      uint8_t join_state);
/* Must succeed. Gives the MLID. */
uint16_t client_join(struct client *client, uint16_t pkey, uint32_t group, uint8_t join_state);
int client_leave(struct client *client, uint16_t pkey, uint32_t group, uint8_t join_state);
struct question service_question(const struct client *client, uint64_t id, uint16_t pkey);
struct question subscription_question(uint16_t trap);

#endif
