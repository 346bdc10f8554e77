#include "sim/device/trace.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"

#define PCAP_MAGIC 0xa1b2c3d4U

enum {
	LINKTYPE_ERF = 197,
	ERF_INFINIBAND = 21,
	ERF_VARYING_LENGTH = 4,
	ERF_BYTES = 16,
	LRH_BYTES = 8,
	GRH_BYTES = 40,
	TRANSPORT_BYTES = 12 + 8, /* BTH and DETH */
	ICRC_BYTES = 4,
	VCRC_BYTES = 2,
	FRAME_MAX_BYTES = 512,
	NEXT_IS_BTH = 2,
	NEXT_IS_GRH = 3,
	GRH_NEXT_IS_BTH = 0x1b,
	UD_SEND_ONLY = 0x64,
};

struct trace {
	FILE *file;
	char *path;
};

int trace_open(const char *path, struct trace **trace, struct error *error)
{
	const struct {
		uint32_t magic;
		uint16_t major, minor;
		uint32_t zone, accuracy, snapshot_bytes, link_type;
	} header = { PCAP_MAGIC, 2, 4, 0, 0, FRAME_MAX_BYTES, LINKTYPE_ERF };
	FILE *file = fopen(path, "we");

	if (!file)
		return error_set(error, -errno, "cannot write %s: %m", path);
	fwrite(&header, sizeof(header), 1, file);
	*trace = xmalloc(sizeof(**trace));
	**trace = (struct trace){ file, xstrdup(path) };
	return 0;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;

	bool failed = ferror(trace->file);

	if (fclose(trace->file) || failed)
		log_error("%s is incomplete: it could not be written", trace->path);
	free(trace->path);
	free(trace);
}

static void put_global_route(const struct global_route *grh, uint8_t *at)
{
	wire_put32(at, 6U << 28 | (uint32_t)grh->traffic_class << 20 | (grh->flow_label & 0xfffff));
	wire_put16(at + 4, TRANSPORT_BYTES + MAD_BYTES + ICRC_BYTES);
	at[6] = GRH_NEXT_IS_BTH;
	at[7] = grh->hop_limit;
	memcpy(at + 8, grh->source, GID_BYTES);
	memcpy(at + 8 + GID_BYTES, grh->destination, GID_BYTES);
}

/* Returns the length. The checksums stay zero. */
static uint16_t put_packet(const struct packet *packet, uint8_t *at)
{
	bool is_smp = mad_class_is_smp(packet_class(packet));
	uint8_t *transport = at + LRH_BYTES + (packet->has_grh ? GRH_BYTES : 0);
	uint16_t length = (uint16_t)(transport - at + TRANSPORT_BYTES + MAD_BYTES + ICRC_BYTES);

	at[0] = is_smp ? VL_DROP << 4 : 0;
	at[1] = (uint8_t)(packet->sl << 4 | (packet->has_grh ? NEXT_IS_GRH : NEXT_IS_BTH));
	wire_put16(at + 2, packet->dlid);
	wire_put16(at + 4, length / 4);
	wire_put16(at + 6, packet->slid);
	if (packet->has_grh)
		put_global_route(&packet->grh, at + LRH_BYTES);
	transport[0] = UD_SEND_ONLY;
	wire_put16(transport + 2, packet->pkey);
	wire_put32(transport + 4, !is_smp); /* the destination's queue pair */
	wire_put32(transport + 12, is_smp ? 0 : UMAD_QKEY);
	wire_put32(transport + 16, !is_smp); /* the source's */
	memcpy(transport + TRANSPORT_BYTES, packet->mad, MAD_BYTES);
	return length + VCRC_BYTES;
}

void trace_packet(struct trace *trace, const struct packet *packet)
{
	uint64_t now_us = loop_wall_clock_us(packet_lab(packet)->loop);
	uint64_t seconds = now_us / SECONDS(1), micros = now_us % SECONDS(1);
	uint64_t erf_time = htole64(seconds << 32 | (micros << 32) / SECONDS(1));
	uint8_t frame[FRAME_MAX_BYTES] = { 0 };
	uint16_t wire_bytes = put_packet(packet, frame + ERF_BYTES);
	uint16_t frame_bytes = ERF_BYTES + wire_bytes;
	uint32_t header[] = { (uint32_t)seconds, (uint32_t)micros, frame_bytes, frame_bytes };

	memcpy(frame, &erf_time, sizeof(erf_time));
	frame[8] = ERF_INFINIBAND;
	frame[9] = ERF_VARYING_LENGTH;
	wire_put16(frame + 10, frame_bytes);
	wire_put16(frame + 14, wire_bytes);
	fwrite(header, sizeof(header), 1, trace->file);
	fwrite(frame, frame_bytes, 1, trace->file);
}
