libsm_a_SOURCES += \
	sm/replication/channel.c sm/replication/channel.h \
	sm/replication/handover.c \
	sm/replication/master.c \
	sm/replication/packet.c sm/replication/packet.h \
	sm/replication/relay.c sm/replication/relay.h \
	sm/replication/replication.c sm/replication/replication.h \
	sm/replication/replication_state.h \
	sm/replication/set_aside.c sm/replication/set_aside.h \
	sm/replication/shared_files.c sm/replication/shared_files.h \
	sm/replication/standby.c \
	sm/replication/stream.c sm/replication/stream.h \
	sm/replication/text_delta.c sm/replication/text_delta.h \
	sm/replication/updates.c
