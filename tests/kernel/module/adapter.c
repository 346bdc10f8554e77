/* The device and its port as the kernel's InfiniBand core sees them, and their firmware. */
#include <linux/module.h>
#include <rdma/ib_smi.h>

#include "adapter.h"

struct vpd {
	struct ib_pd ib;
};

/* The SMA and PMA are a command to the firmware, for which the caller sleeps, as on mlx5. */

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	u8 class = in->mad_hdr.mgmt_class, method = in->mad_hdr.method;
	bool is_smp = class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
		      class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	struct vhca *hca = to_vhca(ib);
	struct message *message;
	int length;

	if (is_smp ? in->mad_hdr.attr_id == IB_SMP_ATTR_SM_INFO : class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;
	if (method != IB_MGMT_METHOD_GET && method != IB_MGMT_METHOD_SET &&
	    method != IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS;
	/* Registration asks for the PMA's ClassPortInfo, while the bridge is inside its write(). */
	if (!hca->registered)
		return IB_MAD_RESULT_FAILURE;
	message = kzalloc(sizeof(*message) + sizeof(*in), GFP_KERNEL);
	if (!message)
		return IB_MAD_RESULT_FAILURE;
	message->header.type = VHCA_COMMAND;
	message->header.length = sizeof(*in);
	message->header.slid = wc ? wc->slid : 0xffff;
	memcpy(message->data, in, sizeof(*in));

	mutex_lock(&hca->command_lock);
	spin_lock_irq(&hca->lock);
	message->header.command_id = ++hca->command_id;
	hca->answer = out;
	hca->answer_length = -1;
	wire_send(hca, message);
	spin_unlock_irq(&hca->lock);
	wait_event_timeout(hca->wake, hca->answer_length >= 0 || hca->gone, 30 * HZ);
	spin_lock_irq(&hca->lock);
	length = hca->answer_length;
	hca->answer = NULL;
	spin_unlock_irq(&hca->lock);
	mutex_unlock(&hca->command_lock);

	if (length < 0)
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | (length ? IB_MAD_RESULT_REPLY : IB_MAD_RESULT_CONSUMED);
}

void adapter_take_answer(struct vhca *hca, const struct message *message)
{
	spin_lock_irq(&hca->lock);
	if (hca->answer && message->header.command_id == hca->command_id) {
		hca->answer_length = min_t(u32, message->header.length, sizeof(struct ib_mad));
		memcpy(hca->answer, message->data, hca->answer_length);
		wake_up(&hca->wake);
	}
	spin_unlock_irq(&hca->lock);
}

/* The device and its port */

static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *change)
{
	struct message *message = kzalloc(sizeof(*message), GFP_KERNEL);
	struct vhca *hca = to_vhca(ib);

	if (!message)
		return -ENOMEM;
	message->header = (struct vhca_header){ .type = VHCA_CAPABILITIES,
						.capabilities_set = change->set_port_cap_mask,
						.capabilities_cleared = change->clr_port_cap_mask };
	spin_lock_irq(&hca->lock);
	wire_send(hca, message);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(to_vhca(ib)->state.system_guid),
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = 1024,
		.max_qp_wr = 16384,
		.max_cq = 1024,
		.max_cqe = 65536,
		.max_send_sge = MAX_SGE,
		.max_recv_sge = MAX_SGE,
		.max_pd = 1024,
		.max_ah = 65536,
		.max_mcast_grp = 1024,
		.max_pkeys = to_vhca(ib)->state.pkey_count,
	};
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	const struct vhca_state *state = &to_vhca(ib)->state;

	*attr = (struct ib_port_attr){
		.state = state->state,
		.phys_state = state->physical_state,
		.max_mtu = state->mtu_cap,
		.active_mtu = state->mtu,
		.max_msg_sz = VHCA_MTU,
		.gid_tbl_len = state->guid_count,
		.pkey_tbl_len = state->pkey_count,
		.port_cap_flags = state->caps,
		.port_cap_flags2 = state->caps2,
		.lid = state->lid,
		.lmc = state->lmc,
		.sm_lid = state->sm_lid,
		.sm_sl = state->sm_sl,
		.max_vl_num = state->vl_cap,
		.subnet_timeout = state->subnet_timeout,
		.active_width = state->width,
		.active_speed = state->speed,
	};
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *fixed)
{
	fixed->pkey_tbl_len = to_vhca(ib)->state.pkey_count;
	fixed->gid_tbl_len = to_vhca(ib)->state.guid_count;
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	if (to_vhca(ib)->state.requires_grh)
		fixed->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(to_vhca(ib)->state.prefix);
	gid->global.interface_id = cpu_to_be64(to_vhca(ib)->state.guids[index % VHCA_GUIDS]);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = to_vhca(ib)->state.pkeys[index % VHCA_PKEYS];
	return 0;
}

static int accept_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops adapter_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.query_device = query_device,
	.query_port = query_port,
	.modify_port = modify_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.process_mad = process_mad,
	.alloc_pd = accept_pd,
	.dealloc_pd = accept_pd,
	/* Never called, but without them no kernel client takes the device. */
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, vpd, ib),
};

static void announce(struct vhca *hca, bool happened, enum ib_event_type type)
{
	if (happened)
		ib_dispatch_event(&(struct ib_event){
			.device = &hca->ib, .event = type, .element.port_num = 1 });
}

int adapter_take_state(struct vhca *hca, const struct vhca_state *next)
{
	struct vhca_state old = hca->state;
	int result;

	if (next->pkey_count > VHCA_PKEYS || next->guid_count > VHCA_GUIDS)
		return -EINVAL;
	spin_lock_irq(&hca->lock);
	hca->state = *next;
	hca->state.name[sizeof(next->name) - 1] = 0;
	spin_unlock_irq(&hca->lock);
	if (!hca->registered) {
		hca->ib.node_guid = cpu_to_be64(next->node_guid);
		memcpy(hca->ib.node_desc, next->description, sizeof(hca->ib.node_desc));
		/* With no DMA device, the addresses in work requests are kernel pointers. */
		result = ib_register_device(&hca->ib, hca->state.name, NULL);
		hca->registered = !result;
		return result;
	}
	announce(hca, old.state == IB_PORT_ACTIVE && next->state != IB_PORT_ACTIVE,
		 IB_EVENT_PORT_ERR);
	announce(hca, old.lid != next->lid || old.lmc != next->lmc, IB_EVENT_LID_CHANGE);
	announce(hca,
		 old.prefix != next->prefix || memcmp(old.guids, next->guids, sizeof(old.guids)),
		 IB_EVENT_GID_CHANGE);
	announce(hca, memcmp(old.pkeys, next->pkeys, sizeof(old.pkeys)), IB_EVENT_PKEY_CHANGE);
	announce(hca, old.sm_lid != next->sm_lid || old.sm_sl != next->sm_sl, IB_EVENT_SM_CHANGE);
	announce(hca, next->reregister, IB_EVENT_CLIENT_REREGISTER);
	announce(hca, old.state != IB_PORT_ACTIVE && next->state == IB_PORT_ACTIVE,
		 IB_EVENT_PORT_ACTIVE);
	return 0;
}
