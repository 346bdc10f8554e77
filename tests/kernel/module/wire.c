/* The character device /dev/vhca, by which the lab plugs an adapter in and talks to it. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "adapter.h"

enum { MAX_WAITING = 65536 };

void wire_send(struct vhca *hca, struct message *message)
{
	if (hca->gone || hca->waiting == MAX_WAITING) {
		kfree(message);
		return;
	}
	hca->waiting++;
	list_add_tail(&message->link, &hca->outgoing);
	wake_up(&hca->wake);
}

static ssize_t wire_write(struct file *file, const char __user *buffer, size_t size, loff_t *at)
{
	struct vhca *hca = file->private_data;
	struct message *message;
	int result = 0;

	if (size < sizeof(message->header) || size > sizeof(message->header) + VHCA_MTU)
		return -EINVAL;
	message = kmalloc(offsetof(struct message, header) + size, GFP_KERNEL);
	if (!message)
		return -ENOMEM;
	if (copy_from_user((u8 *)message + offsetof(struct message, header), buffer, size))
		result = -EFAULT;
	else if (message->header.length != size - sizeof(message->header))
		result = -EINVAL;
	else if (message->header.type == VHCA_PACKET)
		queues_receive(hca, message);
	else if (message->header.type == VHCA_COMMAND)
		adapter_take_answer(hca, message);
	else if (message->header.type == VHCA_STATE &&
		 message->header.length == sizeof(struct vhca_state))
		result = adapter_take_state(hca, (const struct vhca_state *)message->data);
	else
		result = -EINVAL;
	kfree(message);
	return result ?: size;
}

static ssize_t wire_read(struct file *file, char __user *buffer, size_t size, loff_t *at)
{
	struct vhca *hca = file->private_data;
	struct message *message;
	ssize_t result;

	spin_lock_irq(&hca->lock);
	message = list_first_entry_or_null(&hca->outgoing, struct message, link);
	if (message) {
		list_del(&message->link);
		hca->waiting--;
	}
	spin_unlock_irq(&hca->lock);
	if (!message)
		return -EAGAIN;
	result = sizeof(message->header) + message->header.length;
	if (result > size ||
	    copy_to_user(buffer, (u8 *)message + offsetof(struct message, header), result))
		result = -EFAULT;
	kfree(message);
	return result;
}

static __poll_t wire_poll(struct file *file, poll_table *wait)
{
	struct vhca *hca = file->private_data;

	poll_wait(file, &hca->wake, wait);
	return EPOLLOUT | (READ_ONCE(hca->waiting) ? EPOLLIN : 0);
}

/* Not in release(): clients wait for their leaves to time out, and the bridge must go on. */
static void remove_adapter(struct work_struct *work)
{
	struct vhca *hca = container_of(work, struct vhca, removal);
	struct message *message, *next;

	if (hca->registered)
		ib_unregister_device(&hca->ib);
	list_for_each_entry_safe(message, next, &hca->outgoing, link) kfree(message);
	ib_dealloc_device(&hca->ib);
}

static int wire_open(struct inode *inode, struct file *file)
{
	struct vhca *hca = ib_alloc_device(vhca, ib);

	if (!hca)
		return -ENOMEM;
	spin_lock_init(&hca->lock);
	mutex_init(&hca->command_lock);
	init_waitqueue_head(&hca->wake);
	INIT_LIST_HEAD(&hca->outgoing);
	INIT_LIST_HEAD(&hca->qps);
	INIT_LIST_HEAD(&hca->groups);
	INIT_WORK(&hca->removal, remove_adapter);
	hca->next_qpn = 0x40;
	hca->ib.node_type = RDMA_NODE_IB_CA;
	hca->ib.phys_port_cnt = 1;
	hca->ib.num_comp_vectors = 1;
	ib_set_device_ops(&hca->ib, &adapter_ops);
	ib_set_device_ops(&hca->ib, &queue_ops);
	file->private_data = hca;
	return stream_open(inode, file);
}

static int wire_release(struct inode *inode, struct file *file)
{
	struct vhca *hca = file->private_data;

	spin_lock_irq(&hca->lock);
	hca->gone = true;
	wake_up(&hca->wake);
	spin_unlock_irq(&hca->lock);
	queue_work(system_long_wq, &hca->removal);
	return 0;
}

static const struct file_operations wire_ops = {
	.owner = THIS_MODULE,
	.open = wire_open,
	.release = wire_release,
	.read = wire_read,
	.write = wire_write,
	.poll = wire_poll,
};

static struct miscdevice wire = { .minor = MISC_DYNAMIC_MINOR, .name = "vhca", .fops = &wire_ops };

static int __init start(void)
{
	BUILD_BUG_ON(offsetof(struct message, data) !=
		     offsetof(struct message, header.grh) + VHCA_GRH_BYTES);
	return misc_register(&wire);
}
module_init(start); /* no exit: the guest is thrown away */
MODULE_LICENSE("Dual BSD/GPL");
