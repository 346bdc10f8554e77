/*
 * Linux's umad and issm devices on an end port: agents and their method masks, TIDs, time-outs,
 * retries and RMPP. Programs behind the shim and ports opened in process both come here.
 */
#ifndef SIM_KERNEL_UMAD_H
#define SIM_KERNEL_UMAD_H

#include "sim/device/packet.h"

enum { UMAD_FILE_AGENTS = 32 };

struct umad_file;

/* A multi-plane adapter shows each queue pair as a device of its own. */
enum umad_queues { UMAD_QP0 = 1, UMAD_QP1 = 2, UMAD_BOTH_QPS = 3 };

struct umad_message {
	unsigned int agent;
	int status;			  /* of what is read: 0, or ETIMEDOUT with only a header */
	unsigned int timeout_ms, retries; /* of what is written */
	struct mad_address address;
	const uint8_t *mad;
	size_t length;
};

/*
 * Called at any time, also from inside umad_file_write(). So they may only queue what they get, and
 * must not call into the kernel model.
 */
struct umad_reader {
	void (*deliver)(void *context, const struct umad_message *message);
	/* From now on the file refuses everything with EIO. It must still be closed. */
	void (*removed)(void *context);
	void *context;
};

struct umad_registration {
	uint32_t qpn, oui;
	uint8_t class, class_version, rmpp_version;
	uint64_t methods[2];
};

/* NULL while the node has no power. */
struct umad_file *umad_file_open(struct lab_port *port, enum umad_queues queues,
				 const struct umad_reader *reader);
void umad_file_close(struct umad_file *file);
/* The new agent's number, or a negative errno. */
int umad_file_register(struct umad_file *file, const struct umad_registration *registration);
int umad_file_unregister(struct umad_file *file, unsigned int agent);
int umad_file_write(struct umad_file *file, const struct umad_message *message);
/* Sets the IsSM bit until the file is closed. -EAGAIN if another holds it. */
int umad_file_hold_issm(struct umad_file *file);

/* Takes in a packet that no agent of the device itself has claimed. */
void umad_receive(struct packet *packet);
/* Cuts off every open file of a port, and frees what the kernel keeps for it. */
void umad_remove_device(struct lab_port *port);

#endif
