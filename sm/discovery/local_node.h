/* Starts an empty subnet with the manager's own node, trying each M_Key that it may have. */
#ifndef SM_DISCOVERY_LOCAL_NODE_H
#define SM_DISCOVERY_LOCAL_NODE_H

#include "sm/model/subnet.h"
#include "sm/store/keyring.h"

struct local_node;

/* When done is called, the subnet has its local port unless the node did not answer. */
struct local_node *local_node_create(struct transactions *smps, struct subnet *subnet,
				     const struct keyring *keyring, void (*done)(void *context),
				     void *context);
void local_node_destroy(struct local_node *local);

void local_node_start(struct local_node *local, uint8_t port_number);
void local_node_cancel(struct local_node *local);

#endif
