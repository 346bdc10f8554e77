noinst_LIBRARIES += libmad.a
libmad_a_SOURCES = \
	mad/attributes.c mad/attributes.h \
	mad/congestion.c mad/congestion.h \
	mad/mad.h \
	mad/notice.c mad/notice.h \
	mad/pacing.c mad/pacing.h \
	mad/port.h \
	mad/replication.h \
	mad/sa.c mad/sa.h \
	mad/sa_records.c mad/sa_records.h \
	mad/port_counters.c mad/port_counters.h \
	mad/smp.c mad/smp.h \
	mad/transactions.c mad/transactions.h \
	mad/umad_address.h \
	mad/umad_port.c mad/umad_port.h \
	mad/vendor.c mad/vendor.h mad/local_ports.c
libmad_a_SOURCES += mad/virtualization.c mad/virtualization.h
