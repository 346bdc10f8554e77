/*
 * What a user asks of a simulation: the devices, and the classes of traffic. A setup is a plain
 * value that owns nothing, so a sweep copies it and changes one setting.
 */
#ifndef TRAFFIC_SETUP_H
#define TRAFFIC_SETUP_H

#include "sim/inspect/inspect.h"
#include "traffic/physical.h"

enum { TRAFFIC_MAX_CLASSES = 16, PAYLOAD_MAX_SIZES = 16, SETTING_TEXT_BYTES = 1024 };

enum queues { QUEUES_FIFO, QUEUES_VOQ, QUEUES_MATCHED };
enum service { SERVICE_AUTO, SERVICE_RC, SERVICE_UC, SERVICE_RD, SERVICE_UD };
enum operation { OPERATION_SEND, OPERATION_WRITE, OPERATION_READ };
enum arrivals { ARRIVALS_POISSON, ARRIVALS_PERIODIC, ARRIVALS_BURSTS, ARRIVALS_SLOTTED };
enum answer { ANSWER_AUTO, ANSWER_NO, ANSWER_YES };

enum pattern {
	PATTERN_UNIFORM,
	PATTERN_HOTSPOT,
	PATTERN_INCAST,
	PATTERN_PERMUTATION,
	PATTERN_SHIFT,
	PATTERN_ALLREDUCE,
	PATTERN_ALLTOALL,
	PATTERN_PINGPONG,
	PATTERN_MATRIX,
	PATTERN_MULTICAST,
};

/* By value, ending with NULL. */
extern const char *const queues_names[], *const service_names[], *const operation_names[];
extern const char *const pattern_names[];

struct payload {
	enum { PAYLOAD_MIX, PAYLOAD_RANGE, PAYLOAD_EXPONENTIAL } shape;
	unsigned int count; /* of a mix, which has one size if it is fixed; 0 for the default */
	uint32_t bytes[PAYLOAD_MAX_SIZES]; /* the sizes, the two ends, or the mean */
	double shares[PAYLOAD_MAX_SIZES];  /* of a mix, adding up to 1 */
};

struct traffic_class {
	char name[SETTING_TEXT_BYTES];
	unsigned int pattern, service, operation, arrivals; /* the enums of those names */
	unsigned int copy, self;			    /* enum answer */
	struct payload payload;
	double load; /* of each sender's link, headers included; used if interval_ps is 0 */
	uint64_t interval_ps;
	unsigned int burst, sl, depth, shift, mlid;
	double hot_share;
	char from[SETTING_TEXT_BYTES], to[SETTING_TEXT_BYTES], matrix[SETTING_TEXT_BYTES];
	/* A bit for each setting that the user made: for all classes, and for this one. */
	uint32_t given_to_all, given_alone;
};

struct host_bus {
	double gbps; /* 0 for no limit */
	bool is_half_duplex;
};

/* Each that is given replaces what the tables or the lab say, on every port. */
struct vl_overrides {
	bool has_sl2vl, has_vlarb, has_high_limit;
	uint64_t sl2vl;
	struct lab_vlarb vlarb;
	unsigned int high_limit;
};

struct traffic_setup {
	struct physical_rate rate; /* of every cable, instead of the topology's */
	uint64_t cable_delay_ps, switch_latency_ps, adapter_latency_ps;
	uint64_t hoq_life_ps, ack_timeout_ps;
	unsigned int queues; /* enum queues */
	uint32_t buffer_bytes;
	uint32_t mtu; /* 0 for the smallest in the fabric */
	double loss;  /* the chance for a packet on one cable */
	struct vl_overrides vls;
	unsigned int congestion_control; /* enum answer */

	struct host_bus bus;
	uint64_t cpu_per_message_ps, cpu_per_byte_ps;

	char hosts_file[SETTING_TEXT_BYTES];
	struct traffic_class classes[TRAFFIC_MAX_CLASSES];
	unsigned int class_count;

	uint64_t seed;
	uint64_t duration_ps; /* measured, after the warm-up; 0 to suit the workload */
	uint64_t warmup_ps;   /* NEVER to wait until the buffers have filled */
};

#define NEVER UINT64_MAX
#define TRAFFIC_MAX_TIME_PS (100 * PS_PER_S)
#define PAYLOAD_LIMIT_BYTES (UINT32_C(1) << 30)

/* The defaults, with one class. */
void traffic_setup_init(struct traffic_setup *setup);
/*
 * Sets one thing, named as the option of `ibsm-lab traffic` is. A setting of a class goes to all
 * of them. -ENOENT for a name that is not known.
 */
int traffic_setup_set(struct traffic_setup *setup, const char *name, const char *value,
		      struct error *error);
/* The same for a list: "sl=1,load=0.3". */
int traffic_setup_apply(struct traffic_setup *setup, const char *list, struct error *error);
/* Replaces the classes with one for each list, starting from the settings of the first class. */
int traffic_setup_classes(struct traffic_setup *setup, const char *const *lists, size_t count,
			  struct error *error);

bool traffic_class_was_given(const struct traffic_class *class, const char *name);
bool traffic_class_has_own(const struct traffic_class *class, const char *name);
bool traffic_setting_exists(const char *name);

#endif
