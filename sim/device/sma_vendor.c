/*
 * NVIDIA's attributes about adaptive routing, private LFTs and planes. The bytes are put here
 * without the decoders of mad/, so that a mistake in either shows.
 */
#include "sim/device/sma.h"
#include "sim/device/vports.h"

#define BIT(number) (1U << (number))

enum { CAPABILITIES_MODIFIER = 4, XDR_PLANES = 4, MULTI_PLANE_ADAPTER = 2 };

static bool has_general_info(const struct lab_node *node)
{
	return node->profile->has_vendor_attributes || node->quirks & QUIRKS_OF_FORWARDING;
}

void sma_general_info(struct sma_request *request)
{
	/* As a Quantum-2 and a ConnectX-7 report them. */
	uint32_t of_switch = BIT(0) | BIT(2) | BIT(9) | BIT(12) | BIT(13);
	uint32_t of_adapter =
		BIT(9) | BIT(13) | BIT(30) | (port_can_virtualize(request->arrival) ? BIT(15) : 0);

	request->stays_silent = request->node->quirks & QUIRK_IGNORES_VENDOR_GETS;
	if (!has_general_info(request->node)) {
		sma_unsupported(request);
		return;
	}
	if (request->header.modifier != CAPABILITIES_MODIFIER)
		return;
	wire_put32(request->reply, node_is_switch(request->node) ? of_switch : of_adapter);
	if (request->node->quirks & QUIRK_PLANES)
		wire_put32(request->reply + 8, BIT(0) | BIT(1));
}

void sma_adaptive_routing_info(struct sma_request *request)
{
	unsigned int quirks = request->node->quirks;

	if (!has_general_info(request->node) || !node_is_switch(request->node)) {
		request->stays_silent = true;
		return;
	}
	/* What is supported: notifications, fast recovery, and every kind of hashing. */
	request->reply[3] = BIT(1) | BIT(2) | BIT(3);
	request->reply[20] = BIT(1) | BIT(6) | BIT(7);
	if (quirks & (QUIRK_ADAPTIVE_ROUTING | QUIRK_PLANES))
		request->reply[3] |= BIT(0);
	if (quirks & QUIRK_LASTING_HASHING)
		request->reply[22] |= BIT(7);
}

void sma_private_lft_info(struct sma_request *request)
{
	if (!has_general_info(request->node) || !node_is_switch(request->node)) {
		sma_unsupported(request);
		return;
	}
	request->reply[1] = 4;
	request->reply[2] = 1;
	request->reply[3] = (request->node->quirks & QUIRK_PRIVATE_LFTS) != 0;
}

void sma_extended_node_info(struct sma_request *request)
{
	if (!has_general_info(request->node)) {
		sma_unsupported(request);
	} else if (request->node->quirks & QUIRK_PLANES) {
		request->reply[15] = node_is_switch(request->node) ? 0 : MULTI_PLANE_ADAPTER;
		request->reply[19] = XDR_PLANES;
	}
}
