/* The subnet management agent of every node, and what its attributes' handlers share. */
#ifndef SIM_DEVICE_SMA_H
#define SIM_DEVICE_SMA_H

#include "sim/device/packet.h"

/* Executes an SMP that has arrived, and answers it. */
void sma_serve(struct packet *packet);

struct sma_request {
	struct lab_node *node;
	struct lab_port *arrival;
	uint32_t sender; /* the index of the end port that it came from */
	struct mad_header header;
	bool is_set;
	bool knows_m_key;
	uint8_t data[SMP_DATA_BYTES]; /* of a Set */
	uint8_t *reply;		      /* starts zeroed */
	uint16_t status;
	bool stays_silent;

	/* A link to take down once the reply is on its way, and the physical state to enter. */
	struct lab_port *port_to_drop;
	uint8_t physical_state;
};

/* Answers "invalid value" (status 0x001C), and records the rule as broken at port. */
void sma_refuse(struct sma_request *request, const struct lab_port *port, enum lab_rule rule,
		const char *format, ...) __attribute__((format(printf, 4, 5)));
/*
 * Answers "attribute not supported" (status 0x000C). Only a Set breaks a rule, since a Get is how a
 * manager finds out.
 */
void sma_unsupported(struct sma_request *request);
/* The port that a modifier names, or NULL after a refusal. 0 on an adapter is the arrival port. */
struct lab_port *sma_find_port(struct sma_request *request, uint32_t number);
/* Whether what was valid in a Set is to be stored. */
bool sma_may_store(const struct sma_request *request);

/* Each applies a Set, if it is one, and then fills the reply. */
void sma_port_info(struct sma_request *request);
void sma_vendor_port_info(struct sma_request *request);
void sma_guid_info(struct sma_request *request);
void sma_pkey_table(struct sma_request *request);
void sma_sl2vl_table(struct sma_request *request);
void sma_vlarb_table(struct sma_request *request);
void sma_linear_table(struct sma_request *request);
void sma_multicast_table(struct sma_request *request);
void sma_general_info(struct sma_request *request);
void sma_adaptive_routing_info(struct sma_request *request);
void sma_private_lft_info(struct sma_request *request);
void sma_extended_node_info(struct sma_request *request);
void sma_virtualization_info(struct sma_request *request);
void sma_vport_state(struct sma_request *request);
void sma_vport_info(struct sma_request *request);
void sma_vnode_info(struct sma_request *request);
void sma_vnode_description(struct sma_request *request);
void sma_vport_pkey_table(struct sma_request *request);
/* Applies a Set, if it is one, to an existing block of a P_Key table, and fills the reply. */
void sma_pkey_block(struct sma_request *request, struct lab_port *port, uint32_t block);

#endif
