#include "traffic/physical.h"

#define CODE_8B10B (8.0 / 10)
#define CODE_64B66B (64.0 / 66)
/* 256b/257b transcoding inside a Reed-Solomon (544, 514) code. */
#define CODE_RS544 (256.0 / 257 * 514 / 544)

static const struct {
	double lane_gbps, efficiency;
} speeds[SPEED_COUNT] = {
	[SPEED_SDR] = { 2.5, CODE_8B10B },	[SPEED_DDR] = { 5, CODE_8B10B },
	[SPEED_QDR] = { 10, CODE_8B10B },	[SPEED_FDR10] = { 10.3125, CODE_64B66B },
	[SPEED_FDR] = { 14.0625, CODE_64B66B }, [SPEED_EDR] = { 25.78125, CODE_64B66B },
	[SPEED_HDR] = { 53.125, CODE_RS544 },	[SPEED_NDR] = { 106.25, CODE_RS544 },
	[SPEED_XDR] = { 212.5, CODE_RS544 },
};

double physical_signal_gbps(struct physical_rate rate)
{
	return rate.lanes * speeds[rate.speed].lane_gbps;
}

double physical_data_gbps(struct physical_rate rate)
{
	return physical_signal_gbps(rate) * speeds[rate.speed].efficiency;
}
