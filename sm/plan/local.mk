libsm_a_SOURCES += \
	sm/plan/avoid.c sm/plan/avoid.h \
	sm/plan/healing.c sm/plan/healing.h \
	sm/plan/healing_clock.c sm/plan/healing_clock.h \
	sm/plan/link_damping.c sm/plan/link_damping.h \
	sm/plan/route_check.c sm/plan/route_check.h \
	sm/plan/routes.c sm/plan/routes.h \
	sm/plan/topology_change.c sm/plan/topology_change.h
