/*
 * What programs say to a running lab, over a stream socket in the lab's private folder. Both ends
 * come from one build, so structures travel as they are.
 *
 * A connection starts with one frame, which gets one answer: a lab_answer and its payload. After
 * FRAME_OPEN it stays, as the device's descriptor. On a umad device the program then reads
 * what the kernel would give it, and sends only the bytes that announce its write_queue.
 */
#ifndef SIM_SERVER_PROTOCOL_H
#define SIM_SERVER_PROTOCOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Environment variables: the lab's folder, and the index of the port that programs run on. That
 * index is also the name of the port's sysfs tree in the folder.
 */
#define LAB_FOLDER_VARIABLE "IBSM_LAB"
#define LAB_PORT_VARIABLE "IBSM_LAB_PORT"
#define LAB_SOCKET_NAME "socket"

enum { LAB_FRAME_MAX_BYTES = 1 << 30 };

enum lab_frame_kind {
	FRAME_OPEN,	  /* a lab_open; the result names the file */
	FRAME_WRITE,	  /* an ib_user_mad */
	FRAME_REGISTER,	  /* an ib_user_mad_reg_req2; the result is the agent */
	FRAME_UNREGISTER, /* an agent, in 32 bits */
	FRAME_COMMAND,	  /* JSON; so is the answer, or else the text of an error */
	FRAME_COPY,	  /* the answer is for lab_copy_read() */
};

struct lab_frame {
	uint32_t kind;
	uint32_t file; /* what an earlier FRAME_OPEN gave */
	uint32_t length;
};

struct lab_open {
	uint32_t port, minor;
	uint32_t is_issm, may_block;
};

struct lab_answer {
	int32_t result;	      /* a negative errno, or as the frame's kind says */
	uint32_t port_number; /* after FRAME_OPEN */
	uint32_t length;
};

/*
 * These use system calls directly: the shim calls them from inside libc's functions, and with
 * locks held that a cancelled thread would never release. They return a negative errno on failure.
 */

/* Connects, sends a frame and reads the start of its answer. Returns the socket. */
int protocol_call(const char *folder, const struct lab_frame *frame, const void *payload,
		  struct lab_answer *answer);
/* These wait, even on a descriptor that does not block. The end of the stream is -EIO. */
int protocol_send(int fd, const void *data, size_t length);
int protocol_receive(int fd, void *data, size_t length);
void protocol_wait(int fd, short events);

#endif
