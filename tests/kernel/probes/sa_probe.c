/*
 * An SA client on the kernel's RMPP, which prints the size of the answer and not its records.
 *
 *	sa_probe DEVICE TIMEOUT_MS RETRIES table ATTRIBUTE
 *	sa_probe DEVICE TIMEOUT_MS RETRIES multi GUID...	from the first to the others
 *	sa_probe DEVICE TIMEOUT_MS RETRIES paths COUNT WINDOW	Gets of the path to the manager
 */
#include <endian.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	HEADER_BYTES = offsetof(struct umad_sa_packet, data),
	MAX_GIDS = 255,
	MAX_ANSWER_BYTES = 64 << 20,
	/* A MultiPathRecord, and the mask for its NumbPath, SGIDCount and DGIDCount. */
	MULTI_PATH_COUNT_AT = 5,
	MULTI_SOURCE_COUNT_AT = 15,
	MULTI_DESTINATION_COUNT_AT = 16,
	MULTI_GIDS_AT = 24,
	MULTI_MASK = 1 << 6 | 1 << 19 | 1 << 20,
	/* A PathRecord, and the mask for its DLID and SLID. */
	PATH_LIDS_AT = 40,
	PATH_MASK = 0x30,
	MAX_REQUEST_BYTES = HEADER_BYTES + MULTI_GIDS_AT + 16 * MAX_GIDS,
};

struct probe {
	umad_port_t port;
	int fd, agent, timeout_ms, retries;
	void *request, *answer;
	int request_bytes, answer_bytes;
	int count, window;
};

static int number(const char *text)
{
	return (int)strtol(text, NULL, 0);
}

static void ask_for_multipath(struct probe *probe, int count, char **guids)
{
	struct umad_sa_packet *sa = umad_get_mad(probe->request);
	uint8_t *record = (uint8_t *)sa + HEADER_BYTES;

	sa->mad_hdr.method = UMAD_SA_METHOD_GET_MULTI;
	sa->mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_MULTI_PATH_REC);
	sa->rmpp_hdr = (struct umad_rmpp_hdr){ .rmpp_version = UMAD_RMPP_VERSION,
					       .rmpp_type = 1,
					       .rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE };
	sa->comp_mask = htobe64(MULTI_MASK);
	record[MULTI_PATH_COUNT_AT] = INT8_MAX;
	record[MULTI_SOURCE_COUNT_AT] = 1;
	record[MULTI_DESTINATION_COUNT_AT] = (uint8_t)(count - 1);
	for (int i = 0; i < count; i++) {
		uint64_t gid[] = { probe->port.gid_prefix, htobe64(strtoull(guids[i], NULL, 0)) };

		memcpy(record + MULTI_GIDS_AT + sizeof(gid) * (size_t)i, gid, sizeof(gid));
	}
	probe->request_bytes = HEADER_BYTES + MULTI_GIDS_AT + 16 * count;
	sa->attr_offset = htobe16((uint16_t)((probe->request_bytes - HEADER_BYTES) / 8));
}

static void make_request(struct probe *probe, const char *kind, int count, char **arguments)
{
	struct umad_sa_packet *sa = umad_get_mad(probe->request);
	uint16_t lids[] = { htobe16((uint16_t)probe->port.sm_lid),
			    htobe16((uint16_t)probe->port.base_lid) };

	sa->mad_hdr = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
					 .mgmt_class = UMAD_CLASS_SUBN_ADM,
					 .class_version = UMAD_SA_CLASS_VERSION };
	if (!strcmp(kind, "table") && count == 1) {
		sa->mad_hdr.method = UMAD_SA_METHOD_GET_TABLE;
		sa->mad_hdr.attr_id = htobe16((uint16_t)number(arguments[0]));
	} else if (!strcmp(kind, "multi") && count <= MAX_GIDS) {
		ask_for_multipath(probe, count, arguments);
	} else if (!strcmp(kind, "paths") && count == 2) {
		sa->mad_hdr.method = UMAD_METHOD_GET;
		sa->mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_PATH_REC);
		sa->comp_mask = htobe64(PATH_MASK);
		memcpy(sa->data + PATH_LIDS_AT, lids, sizeof(lids));
		probe->count = number(arguments[0]);
		probe->window = number(arguments[1]);
	} else {
		errx(2, "wrong arguments for \"%s\"", kind);
	}
	umad_set_addr(probe->request, (int)probe->port.sm_lid, 1, (int)probe->port.sm_sl,
		      (int)UMAD_QKEY);
}

/* Ends the program unless every request succeeds. */
static void exchange(struct probe *probe)
{
	struct umad_hdr *request = umad_get_mad(probe->request);

	for (int sent = 0, done = 0; done < probe->count; done++) {
		while (sent < probe->count && sent - done < probe->window) {
			request->tid = htobe64((uint64_t)++sent);
			if (umad_send(probe->fd, probe->agent, probe->request, probe->request_bytes,
				      probe->timeout_ms, probe->retries))
				err(2, "umad_send");
		}
		probe->answer_bytes = MAX_ANSWER_BYTES;
		if (umad_recv(probe->fd, probe->answer, &probe->answer_bytes, -1) < 0)
			err(2, "umad_recv");
		const struct umad_hdr *answer = umad_get_mad(probe->answer);

		if (umad_status(probe->answer) || answer->status)
			errx(1, "after %d answers: %s, status %#x", done,
			     strerror(umad_status(probe->answer)), be16toh(answer->status));
	}
}

int main(int argc, char **argv)
{
	static struct probe probe = { .request_bytes = sizeof(struct umad_sa_packet),
				      .count = 1,
				      .window = 1 };

	if (argc < 6 || umad_get_port(argv[1], 1, &probe.port))
		errx(2, "usage: sa_probe DEVICE TIMEOUT_MS RETRIES table|multi|paths ARGUMENT...");
	probe.fd = umad_open_port(argv[1], 1);
	probe.agent = umad_register(probe.fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				    UMAD_RMPP_VERSION, NULL);
	probe.timeout_ms = number(argv[2]);
	probe.retries = number(argv[3]);
	probe.request = calloc(1, umad_size() + MAX_REQUEST_BYTES);
	probe.answer = calloc(1, umad_size() + MAX_ANSWER_BYTES);
	if (probe.agent < 0 || !probe.request || !probe.answer)
		err(2, "cannot use %s", argv[1]);
	make_request(&probe, argv[4], argc - 5, argv + 5);
	exchange(&probe);

	const struct umad_sa_packet *last = umad_get_mad(probe.answer);
	int record_bytes = 8 * be16toh(last->attr_offset);

	printf("%d answered; the last has %d bytes and %d records\n", probe.count,
	       probe.answer_bytes,
	       record_bytes ? (probe.answer_bytes - HEADER_BYTES) / record_bytes : 0);
	return 0;
}
