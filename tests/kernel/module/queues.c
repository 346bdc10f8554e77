/* The data path: completion queues, queue pairs, address handles and multicast. */
#include <linux/module.h>
#include <linux/version.h>

#include "adapter.h"

struct address {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct vcq {
	struct ib_cq ib;
	struct ib_wc *ring;
	unsigned int size, head, count;
	bool armed;
	struct work_struct notify;
};

struct receive {
	u64 wr_id;
	int count;
	struct ib_sge sge[MAX_SGE];
};

struct vqp {
	struct ib_qp ib;
	struct list_head link;
	enum ib_qp_state state;
	u32 qkey;
	u16 pkey_index;
	bool signal_all;
	struct receive *ring;
	unsigned int size, head, count;
};

struct group {
	struct list_head link;
	struct vqp *qp;
	union ib_gid gid;
};

#define to_address(p) container_of(p, struct address, ib)
#define to_vcq(p) container_of(p, struct vcq, ib)
#define to_vqp(p) container_of(p, struct vqp, ib)

static unsigned long receive_drops;
module_param(receive_drops, ulong, 0444);
MODULE_PARM_DESC(receive_drops, "packets that found no receive buffer");

/* Completion queues */

static void notify(struct work_struct *work)
{
	struct vcq *cq = container_of(work, struct vcq, notify);

	local_bh_disable(); /* IPoIB's handlers schedule NAPI */
	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	local_bh_enable();
}

static void push_completion(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct vcq *cq = to_vcq(ibcq);

	if (WARN_ON_ONCE(cq->count == cq->size))
		return;
	cq->ring[(cq->head + cq->count++) % cq->size] = *wc;
	if (cq->armed && ibcq->comp_handler) {
		cq->armed = false;
		queue_work(system_highpri_wq, &cq->notify);
	}
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *bundle)
#else
static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
#endif
{
	struct vcq *cq = to_vcq(ibcq);

	cq->size = attr->cqe + 1;
	cq->ring = kvcalloc(cq->size, sizeof(*cq->ring), GFP_KERNEL);
	ibcq->cqe = attr->cqe;
	INIT_WORK(&cq->notify, notify);
	return cq->ring ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	cancel_work_sync(&to_vcq(ibcq)->notify);
	kvfree(to_vcq(ibcq)->ring);
	return 0;
}

static int poll_cq(struct ib_cq *ibcq, int wanted, struct ib_wc *wc)
{
	struct vhca *hca = to_vhca(ibcq->device);
	struct vcq *cq = to_vcq(ibcq);
	unsigned long flags;
	int n;

	spin_lock_irqsave(&hca->lock, flags);
	for (n = 0; n < wanted && cq->count; n++, cq->count--) {
		wc[n] = cq->ring[cq->head];
		cq->head = (cq->head + 1) % cq->size;
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return n;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags how)
{
	struct vhca *hca = to_vhca(ibcq->device);
	unsigned long flags;
	int missed;

	spin_lock_irqsave(&hca->lock, flags);
	to_vcq(ibcq)->armed = true;
	missed = how & IB_CQ_REPORT_MISSED_EVENTS && to_vcq(ibcq)->count;
	spin_unlock_irqrestore(&hca->lock, flags);
	return missed;
}

/* Queue pairs */

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vqp *qp = to_vqp(ibqp);
	enum ib_qp_type type = attr->qp_type;

	if (type != IB_QPT_SMI && type != IB_QPT_GSI && type != IB_QPT_UD)
		return -EOPNOTSUPP;
	qp->size = attr->cap.max_recv_wr + 1;
	qp->ring = kvcalloc(qp->size, sizeof(*qp->ring), GFP_KERNEL);
	if (!qp->ring)
		return -ENOMEM;
	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	spin_lock_irq(&hca->lock);
	ibqp->qp_num = type == IB_QPT_SMI ? 0 : type == IB_QPT_GSI ? 1 : hca->next_qpn++;
	list_add(&qp->link, &hca->qps);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static struct receive *take_receive(struct vqp *qp)
{
	struct receive *receive = &qp->ring[qp->head];

	if (!qp->count)
		return NULL;
	qp->head = (qp->head + 1) % qp->size;
	qp->count--;
	return receive;
}

static void flush_receives(struct vqp *qp)
{
	struct receive *receive;

	while ((receive = take_receive(qp)))
		push_completion(qp->ib.recv_cq, &(struct ib_wc){ .wr_id = receive->wr_id,
								 .qp = &qp->ib,
								 .status = IB_WC_WR_FLUSH_ERR,
								 .opcode = IB_WC_RECV });
}

/* As hardware drivers do: nobody may poll a completion whose queue pair is gone. */
static void forget_completions(struct ib_cq *ibcq, struct ib_qp *qp)
{
	struct vcq *cq = to_vcq(ibcq);
	unsigned int i, kept = 0;

	for (i = 0; i < cq->count; i++)
		if (cq->ring[(cq->head + i) % cq->size].qp != qp)
			cq->ring[(cq->head + kept++) % cq->size] =
				cq->ring[(cq->head + i) % cq->size];
	cq->count = kept;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vqp *qp = to_vqp(ibqp);

	spin_lock_irq(&hca->lock);
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_STATE)
		qp->state = attr->qp_state;
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp);
	if (qp->state == IB_QPS_RESET)
		qp->count = 0;
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	*attr = (struct ib_qp_attr){ .qp_state = to_vqp(ibqp)->state,
				     .qkey = to_vqp(ibqp)->qkey,
				     .pkey_index = to_vqp(ibqp)->pkey_index,
				     .port_num = 1 };
	return 0;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibqp->device);

	spin_lock_irq(&hca->lock);
	list_del(&to_vqp(ibqp)->link);
	forget_completions(ibqp->send_cq, ibqp);
	forget_completions(ibqp->recv_cq, ibqp);
	spin_unlock_irq(&hca->lock);
	kvfree(to_vqp(ibqp)->ring);
	return 0;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vqp *qp = to_vqp(ibqp);
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr && qp->count < qp->size && wr->num_sge <= MAX_SGE; wr = wr->next) {
		struct receive *receive = &qp->ring[(qp->head + qp->count++) % qp->size];

		receive->wr_id = wr->wr_id;
		receive->count = wr->num_sge;
		memcpy(receive->sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	}
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp);
	spin_unlock_irqrestore(&hca->lock, flags);
	*bad = wr;
	return wr ? -ENOMEM : 0;
}

static void fill_header(struct vhca *hca, struct vqp *qp, const struct ib_ud_wr *wr,
			struct vhca_header *header)
{
	const struct rdma_ah_attr *ah = &to_address(wr->ah)->attr;
	const struct vhca_state *state = &hca->state;
	u16 pkey_index = qp->ib.qp_num == 1 ? wr->pkey_index : qp->pkey_index;
	struct ib_grh *grh = (struct ib_grh *)header->grh;

	header->type = VHCA_PACKET;
	header->source_qp = qp->ib.qp_num;
	header->destination_qp = qp->ib.qp_num ? wr->remote_qpn : 0;
	header->qkey = wr->remote_qkey & 0x80000000 ? qp->qkey : wr->remote_qkey;
	header->dlid = rdma_ah_get_dlid(ah);
	header->slid = state->lid | (rdma_ah_get_path_bits(ah) & ((1 << state->lmc) - 1));
	if (!qp->ib.qp_num && header->dlid == 0xffff)
		header->slid = 0xffff;
	header->pkey = !qp->ib.qp_num		      ? 0xffff :
		       pkey_index < state->pkey_count ? state->pkeys[pkey_index] :
							0;
	header->sl = ah->sl;
	header->has_grh = !!(ah->ah_flags & IB_AH_GRH);
	if (!header->has_grh)
		return;
	grh->version_tclass_flow =
		cpu_to_be32(6 << 28 | ah->grh.traffic_class << 20 | ah->grh.flow_label);
	grh->next_hdr = 0x1b;
	grh->hop_limit = ah->grh.hop_limit;
	grh->sgid.global.subnet_prefix = cpu_to_be64(state->prefix);
	grh->sgid.global.interface_id = cpu_to_be64(state->guids[ah->grh.sgid_index % VHCA_GUIDS]);
	grh->dgid = ah->grh.dgid;
}

static int send_one(struct vhca *hca, struct vqp *qp, const struct ib_send_wr *wr)
{
	struct ib_wc wc = { .wr_id = wr->wr_id, .qp = &qp->ib, .opcode = IB_WC_SEND };
	struct message *message;
	u32 length = 0;
	int i;

	if (qp->state == IB_QPS_ERR) {
		wc.status = IB_WC_WR_FLUSH_ERR;
		push_completion(qp->ib.send_cq, &wc);
		return 0;
	}
	for (i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	if (wr->opcode != IB_WR_SEND || length > VHCA_MTU)
		return -EINVAL;
	message = kzalloc(sizeof(*message) + length, GFP_ATOMIC);
	if (!message)
		return -ENOMEM;
	/* With no DMA device, the core puts kernel addresses in the lists. */
	for (i = 0; i < wr->num_sge; i++) {
		memcpy(message->data + message->header.length, (void *)wr->sg_list[i].addr,
		       wr->sg_list[i].length);
		message->header.length += wr->sg_list[i].length;
	}
	fill_header(hca, qp, ud_wr(wr), &message->header);
	wire_send(hca, message);
	if (qp->signal_all || wr->send_flags & IB_SEND_SIGNALED)
		push_completion(qp->ib.send_cq, &wc);
	return 0;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct vhca *hca = to_vhca(ibqp->device);
	unsigned long flags;
	int result = 0;

	spin_lock_irqsave(&hca->lock, flags);
	while (wr && !(result = send_one(hca, to_vqp(ibqp), wr)))
		wr = wr->next;
	spin_unlock_irqrestore(&hca->lock, flags);
	*bad = wr;
	return result;
}

static bool pkeys_match(u16 a, u16 b)
{
	return a & 0x7fff && !((a ^ b) & 0x7fff) && (a | b) & 0x8000;
}

static int find_pkey(const struct vhca_state *state, const struct vqp *qp, u16 pkey)
{
	int i, found = -1;

	if (!qp->ib.qp_num)
		return 0;
	if (qp->ib.qp_num > 1)
		return pkeys_match(state->pkeys[qp->pkey_index], pkey) ? qp->pkey_index : -1;
	for (i = 0; i < state->pkey_count; i++)
		if (pkeys_match(state->pkeys[i], pkey) && (found < 0 || state->pkeys[i] & 0x8000))
			found = i;
	return found;
}

/* A receive always begins with room for the GRH, which lies just before the data. */
static void deliver(struct vhca *hca, struct vqp *qp, const struct message *message)
{
	const struct vhca_header *header = &message->header;
	int i, pkey_index = find_pkey(&hca->state, qp, header->pkey);
	const u8 *from = (const u8 *)message + offsetof(struct message, header.grh);
	u32 left = VHCA_GRH_BYTES + header->length;
	struct receive *receive;

	if (pkey_index < 0 || (qp->ib.qp_num && header->qkey != qp->qkey) ||
	    (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS))
		return;
	receive = take_receive(qp);
	if (!receive) {
		receive_drops++;
		return;
	}
	for (i = 0; i < receive->count; i++) {
		u32 part = min(left, receive->sge[i].length);

		memcpy((void *)receive->sge[i].addr, from, part);
		from += part;
		left -= part;
	}
	push_completion(
		qp->ib.recv_cq,
		&(struct ib_wc){ .wr_id = receive->wr_id,
				 .qp = &qp->ib,
				 .opcode = IB_WC_RECV,
				 .status = left ? IB_WC_LOC_LEN_ERR : IB_WC_SUCCESS,
				 .byte_len = VHCA_GRH_BYTES + header->length,
				 .src_qp = header->source_qp,
				 .slid = header->slid,
				 .sl = header->sl,
				 .pkey_index = pkey_index,
				 .port_num = 1,
				 .wc_flags = header->has_grh ? IB_WC_GRH : 0,
				 .dlid_path_bits =
					 header->dlid >= 0xc000 ?
						 0 :
						 header->dlid & ((1 << hca->state.lmc) - 1) });
}

void queues_receive(struct vhca *hca, const struct message *message)
{
	const struct ib_grh *grh = (const struct ib_grh *)message->header.grh;
	struct group *group;
	struct vqp *qp;

	spin_lock_irq(&hca->lock);
	if (message->header.destination_qp == IB_MULTICAST_QPN) {
		list_for_each_entry(group, &hca->groups,
				    link) if (!memcmp(&group->gid, &grh->dgid, sizeof(grh->dgid)))
			deliver(hca, group->qp, message);
	} else {
		list_for_each_entry(qp, &hca->qps,
				    link) if (qp->ib.qp_num == message->header.destination_qp)
			deliver(hca, qp, message);
	}
	spin_unlock_irq(&hca->lock);
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct group *group = kzalloc(sizeof(*group), GFP_KERNEL);

	if (!group)
		return -ENOMEM;
	group->qp = to_vqp(ibqp);
	group->gid = *gid;
	spin_lock_irq(&hca->lock);
	list_add(&group->link, &hca->groups);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct group *group;
	int result = -EINVAL;

	spin_lock_irq(&hca->lock);
	list_for_each_entry(group, &hca->groups, link) if (group->qp == to_vqp(ibqp) &&
							   !memcmp(&group->gid, gid, sizeof(*gid)))
	{
		list_del(&group->link);
		kfree(group);
		result = 0;
		break;
	}
	spin_unlock_irq(&hca->lock);
	return result;
}

/* Address handles */

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	to_address(ah)->attr = *init->ah_attr;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_address(ah)->attr;
	attr->grh.sgid_attr = NULL;
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

const struct ib_device_ops queue_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_ah, address, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, vcq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, vqp, ib),
};
