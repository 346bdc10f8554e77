noinst_LIBRARIES += libprotocol.a
libprotocol_a_SOURCES = \
	protocol/describe.c protocol/describe.h \
	protocol/event.h \
	protocol/event_kinds.c protocol/event_kinds.h \
	protocol/limits.h \
	protocol/snapshot.c protocol/snapshot.h
