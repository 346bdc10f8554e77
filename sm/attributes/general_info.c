#include "sm/attributes/general_info.h"

#include <errno.h>

#include "mad/vendor.h"

enum {
	/* Each is a whole transaction, and the device has answered something else in between. */
	SILENCES_OF_A_DEVICE_WITHOUT_IT = 2,
	SILENT_DEVICES_UNTIL_ASKED_ONCE = 8,
	MAX_LATER_ATTEMPTS = 4,
};

static struct vendor_census *census_of(const struct device *device)
{
	return device_is_switch(device) ? &device->subnet->switch_census :
					  &device->subnet->adapter_census;
}

static bool kind_seems_silent(const struct vendor_census *census)
{
	return !census->any_has_answered && census->silent_count >= SILENT_DEVICES_UNTIL_ASKED_ONCE;
}

bool general_info_may_be_offered(const struct device *device)
{
	return device->info.vendor_id == VENDOR_NVIDIA &&
	       device->vendor_silences < SILENCES_OF_A_DEVICE_WITHOUT_IT;
}

uint32_t general_info_modifier(struct block_ref block)
{
	return GENERAL_INFO_CAPABILITIES;
}

bool general_info_is_read_once(struct block_ref block)
{
	return kind_seems_silent(census_of(block.port->device));
}

void general_info_ask_later(struct device *device)
{
	if (device->vendor_silences < SILENCES_OF_A_DEVICE_WITHOUT_IT ||
	    !census_of(device)->any_has_answered || device->vendor_attempts >= MAX_LATER_ATTEMPTS)
		return;
	device->vendor_attempts++;
	device->vendor_silences = SILENCES_OF_A_DEVICE_WITHOUT_IT - 1;
	device_schedule(device, STAGE_OBSERVE,
			ATTRIBUTE_BIT(device_is_switch(device) ? ATTRIBUTE_GENERAL_INFO :
								 ATTRIBUTE_VPORT_SUPPORT));
}

static void ask_silent_ones_again(const struct device *answering, enum attribute attribute)
{
	HASH_FOR_EACH(device, answering->subnet->devices) {
		if (census_of(device) != census_of(answering) || !device->vendor_silences)
			continue;
		device->vendor_silences = 0;
		device_schedule(device, STAGE_OBSERVE, ATTRIBUTE_BIT(attribute));
	}
}

static void note_silence(struct device_port *port, bool was_sent_once)
{
	struct device *device = port->device;

	if (was_sent_once && kind_seems_silent(census_of(device)))
		device->vendor_silences = SILENCES_OF_A_DEVICE_WITHOUT_IT;
	else if (!was_sent_once && !device->vendor_silences++)
		census_of(device)->silent_count++;
	if (was_sent_once && device->response == RESPONSE_PROMPT)
		return;
	/* These are read first, and show whether the device answers at all, and how promptly. */
	if (device_is_switch(device))
		switch_check_links(device);
	else
		port_read_again(port);
}

void general_info_note_reply(const struct block_reply *reply, enum attribute attribute)
{
	struct device *device = reply->block.port->device;
	struct vendor_census *census = census_of(device);

	if (reply->result == -ETIMEDOUT && !reply->was_audit)
		note_silence(reply->block.port, reply->request->once);
	if (!reply->data)
		return;
	device->vendor_silences = 0;
	if (kind_seems_silent(census))
		ask_silent_ones_again(device, attribute);
	census->any_has_answered = true;
}
