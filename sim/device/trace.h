/* A pcap file of MADs as they leave their senders, in the ERF framing that Wireshark decodes. */
#ifndef SIM_DEVICE_TRACE_H
#define SIM_DEVICE_TRACE_H

#include "sim/device/packet.h"

struct trace;

int trace_open(const char *path, struct trace **trace, struct error *error);
/* NULL is allowed. Logs a failure to write. */
void trace_close(struct trace *trace);
void trace_packet(struct trace *trace, const struct packet *packet);

#endif
