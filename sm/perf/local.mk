libsm_a_SOURCES += \
	sm/perf/node_counters.c sm/perf/node_counters.h \
	sm/perf/perf.c sm/perf/perf.h \
	sm/perf/redirections.c sm/perf/redirections.h \
	sm/perf/tally.c sm/perf/tally.h
