/*
 * sa_flood LID WINDOW: sends the requests on standard input to the SA at LID, with WINDOW of them
 * in flight. It fails unless all succeed.
 */
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/umad.h>

#include "base/text.h"
#include "mad/sa.h"

enum { TIMEOUT_MS = 10000 };

static bool receive_answer(int fd, void *umad)
{
	int length = MAD_BYTES;

	return umad_recv(fd, umad, &length, TIMEOUT_MS) >= 0 && !umad_status(umad) &&
	       !mad_header_decode(umad_get_mad(umad)).status;
}

int main(int argc, char **argv)
{
	uint64_t lid, window, in_flight = 0, request[64] = { 0 }, answer[64];

	if (argc != 3 || !text_to_unsigned(argv[1], UINT16_MAX, &lid) ||
	    !text_to_unsigned(argv[2], UINT16_MAX, &window))
		return EXIT_FAILURE;

	int fd = umad_open_port(NULL, 0);
	int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 1, NULL);

	umad_set_addr(request, (int)lid, 1, 0, (int)UMAD_QKEY);
	for (;; in_flight--) {
		for (; in_flight < window && fread(umad_get_mad(request), MAD_BYTES, 1, stdin);
		     in_flight++)
			if (umad_send(fd, agent, request, MAD_BYTES, TIMEOUT_MS, 0))
				return EXIT_FAILURE;
		if (!in_flight)
			return EXIT_SUCCESS;
		if (!receive_answer(fd, answer))
			return EXIT_FAILURE;
	}
}
