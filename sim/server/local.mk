libsim_a_SOURCES += \
	sim/server/abi.h \
	sim/server/client.c sim/server/client.h \
	sim/server/commands.c \
	sim/server/connection.h \
	sim/server/copy.c sim/server/copy.h \
	sim/server/devices.c \
	sim/server/protocol.c sim/server/protocol.h \
	sim/server/server.c sim/server/server.h \
	sim/server/sysfs.c sim/server/sysfs.h \
	sim/server/write_queue.c sim/server/write_queue.h
