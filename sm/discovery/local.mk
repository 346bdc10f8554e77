libsm_a_SOURCES += \
	sm/discovery/discovery.c sm/discovery/discovery.h \
	sm/discovery/leases.c sm/discovery/leases.h \
	sm/discovery/local_node.c sm/discovery/local_node.h \
	sm/discovery/neighbours.c sm/discovery/neighbours.h \
	sm/discovery/sweep.c sm/discovery/sweep.h \
	sm/discovery/traps.c sm/discovery/traps.h
