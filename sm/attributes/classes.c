/* The table of attribute classes, and the hooks that several of them share. */
#include "sm/attributes/intent.h"

const struct attribute_class *const attribute_classes[ATTRIBUTE_COUNT] = {
	[ATTRIBUTE_SWITCH_INFO] = &switch_info_class,
	[ATTRIBUTE_PORT_INFO] = &port_info_class,
	[ATTRIBUTE_DESCRIPTION] = &description_class,
	[ATTRIBUTE_FDR10] = &fdr10_class,
	[ATTRIBUTE_GENERAL_INFO] = &general_info_class,
	[ATTRIBUTE_AR_INFO] = &ar_info_class,
	[ATTRIBUTE_PRIVATE_LFT_INFO] = &private_lft_info_class,
	[ATTRIBUTE_EXTENDED_NODE_INFO] = &extended_node_info_class,
	[ATTRIBUTE_PKEYS] = &pkeys_class,
	[ATTRIBUTE_LFT] = &lft_class,
	[ATTRIBUTE_MFT] = &mft_class,
	[ATTRIBUTE_SL_TO_VL] = &sl_to_vl_class,
	[ATTRIBUTE_VL_ARBITRATION] = &vl_arbitration_class,
	[ATTRIBUTE_GUID_INFO] = &guid_info_class,
	[ATTRIBUTE_VPORT_SUPPORT] = &vport_support_class,
	[ATTRIBUTE_VIRTUALIZATION] = &virtualization_class,
	[ATTRIBUTE_VPORT_STATES] = &vport_states_class,
	[ATTRIBUTE_VPORT_INFO] = &vport_info_class,
	[ATTRIBUTE_VNODE_INFO] = &vnode_info_class,
	[ATTRIBUTE_VNODE_DESCRIPTION] = &vnode_description_class,
	[ATTRIBUTE_VPORT_PKEYS] = &vport_pkeys_class,
	[ATTRIBUTE_NEIGHBOUR] = &neighbour_class,
};

uint32_t one_block_for_each_switch(const struct intent *intent, const struct device_port *port)
{
	return !port->number;
}

uint32_t modifier_is_block_number(struct block_ref block)
{
	return block.number;
}

bool is_always_observed(const struct intent *intent, struct block_ref block)
{
	return true;
}

void observe_drift(const struct block_reply *reply, const char *what)
{
	if (!reply->was_audit || !reply->differs)
		return;
	port_report_drift(reply->block.port, what);
	device_note_change(reply->block.port->device);
}
