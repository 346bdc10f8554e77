libsm_a_SOURCES += \
	sm/policy/live_partitions.c sm/policy/live_partitions.h \
	sm/policy/partition_file.c sm/policy/partition_file.h \
	sm/policy/partition_hold.c sm/policy/partition_hold.h \
	sm/policy/pkey_policy.c sm/policy/pkey_policy.h \
	sm/policy/pkey_set.h \
	sm/policy/quota.c sm/policy/quota.h \
	sm/policy/routing_options.c sm/policy/routing_options.h \
	sm/policy/vl_tables.c sm/policy/vl_tables.h
