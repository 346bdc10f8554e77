/* OpenSM's cc_* options for congestion control: their values, and how those are written. */
#ifndef CONF_CONGESTION_OPTIONS_H
#define CONF_CONGESTION_OPTIONS_H

#include <jansson.h>

#include "fabric/tables.h"

enum { PORT_MASK_BYTES = 32, DELAY_TABLE_MAX_ENTRIES = 1024 };

/* One big-endian number, whose bit n stands for port n. */
struct port_mask {
	uint8_t bytes[PORT_MASK_BYTES];
};

/* A delay is kept as on the wire: a shift in its two highest bits, and a multiplier below. */
struct delay_table {
	uint16_t entries[DELAY_TABLE_MAX_ENTRIES];
	unsigned int count;
};

struct values_by_sl {
	uint16_t values[SL_COUNT];
};

struct congestion_options {
	/* cc_sw_cong_setting_*: the control map says which of the others a switch applies. */
	struct {
		unsigned int control_map, threshold, packet_size, marking_rate;
		unsigned int credit_starvation_threshold;
		uint16_t credit_starvation_return_delay;
		struct port_mask victim_mask, credit_mask;
	} sw;
	/* cc_ca_cong_setting_*: the control map has a bit for each SL whose values apply. */
	struct {
		unsigned int port_control, control_map;
		struct values_by_sl ccti_timer, ccti_increase, trigger_threshold, ccti_min;
	} ca;
	struct delay_table cct;
};

/* These four may change text. */
int port_mask_parse(char *text, struct port_mask *mask, struct error *why);
int delay_parse(char *text, uint16_t *delay, struct error *why);
int delay_table_parse(char *text, struct delay_table *table, struct error *why);
/* Reads "SL VALUE[, SL VALUE...]". The SLs that text does not name keep their values. */
int values_by_sl_parse(char *text, unsigned int max, struct values_by_sl *values,
		       struct error *why);
/* In the form that values_by_sl_parse() reads, or NULL if all are 0. The caller frees it. */
char *values_by_sl_to_text(const struct values_by_sl *values);

json_t *port_mask_to_json(const struct port_mask *mask);
json_t *delay_to_json(uint16_t delay);
json_t *delay_table_to_json(const struct delay_table *table);
json_t *values_by_sl_to_json(const struct values_by_sl *values);

/* Calls warn for each option that has a value which no device will be given. */
void congestion_options_check(const struct congestion_options *options, bool is_on,
			      void (*warn)(const void *context, const char *name,
					   const char *reason),
			      const void *context);

#endif
