/*
 * vhca: a virtual InfiniBand adapter with one port, for a throw-away guest. It has QP0, QP1 and UD
 * queue pairs for kernel users. Each open of /dev/vhca is one adapter. The process that holds the
 * descriptor is its wire and its firmware, and closing the descriptor unplugs it.
 */
#ifndef TESTS_KERNEL_MODULE_ADAPTER_H
#define TESTS_KERNEL_MODULE_ADAPTER_H

#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "sim/bridge/vhca.h"

enum { MAX_SGE = 4 };

struct message {
	struct list_head link;
	struct vhca_header header;
	u8 data[];
};

struct vhca {
	struct ib_device ib;
	spinlock_t lock; /* everything below, and all queues of this adapter */
	struct vhca_state state;
	struct list_head outgoing, qps, groups;
	unsigned int waiting;
	u32 next_qpn;
	wait_queue_head_t wake;
	bool registered, gone;
	struct work_struct removal;

	struct mutex command_lock;
	u32 command_id;
	struct ib_mad *answer;
	int answer_length; /* negative while it is awaited */
};

#define to_vhca(p) container_of(p, struct vhca, ib)

/* adapter.c */
extern const struct ib_device_ops adapter_ops;
/* Registers the adapter the first time, and later tells the kernel of what has changed. */
int adapter_take_state(struct vhca *hca, const struct vhca_state *next);
void adapter_take_answer(struct vhca *hca, const struct message *message);

/* queues.c */
extern const struct ib_device_ops queue_ops;
void queues_receive(struct vhca *hca, const struct message *message);

/* wire.c: takes the message over. The caller holds the adapter's lock. */
void wire_send(struct vhca *hca, struct message *message);

#endif
