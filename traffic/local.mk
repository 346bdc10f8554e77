noinst_LIBRARIES += libtraffic.a
libtraffic_a_SOURCES = \
	traffic/adapter.c traffic/adapter.h \
	traffic/agenda.c traffic/agenda.h traffic/agenda_state.h \
	traffic/arbiter.c traffic/arbiter.h \
	traffic/class.c traffic/class.h \
	traffic/congestion.c traffic/congestion.h \
	traffic/deadlock.c traffic/deadlock.h \
	traffic/demand.c traffic/demand.h \
	traffic/forwarding.c traffic/forwarding.h \
	traffic/host_cost.c traffic/host_cost.h \
	traffic/jobs.c traffic/jobs.h \
	traffic/link.c traffic/link.h \
	traffic/matching.c traffic/matching.h \
	traffic/matrix.c \
	traffic/meter.c traffic/meter.h \
	traffic/network.c traffic/network.h \
	traffic/packet.c traffic/packet.h \
	traffic/pattern.c traffic/pattern.h \
	traffic/physical.c traffic/physical.h \
	traffic/pool.c traffic/pool.h \
	traffic/prefetch.c traffic/prefetch.h \
	traffic/result.c \
	traffic/settings.c \
	traffic/setup.h \
	traffic/switch.c traffic/switch.h \
	traffic/traffic.c traffic/traffic.h \
	traffic/transport.c traffic/transport.h \
	traffic/values.c traffic/values.h \
	traffic/workload.c traffic/workload.h
