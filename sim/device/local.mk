libsim_a_SOURCES += \
	sim/device/congestion_agent.c sim/device/congestion_agent.h \
	sim/device/datapath.c sim/device/datapath.h \
	sim/device/device.c sim/device/device.h \
	sim/device/forwarding.c sim/device/forwarding.h \
	sim/device/hidden_routes.c sim/device/hidden_routes.h \
	sim/device/links.c sim/device/links.h \
	sim/device/packet.c sim/device/packet.h \
	sim/device/performance.c sim/device/performance.h \
	sim/device/rates.c sim/device/rates.h \
	sim/device/sma.c sim/device/sma.h \
	sim/device/sma_port.c \
	sim/device/sma_tables.c \
	sim/device/sma_vendor.c \
	sim/device/trace.c sim/device/trace.h \
	sim/device/traps.c sim/device/traps.h
libsim_a_SOURCES += sim/device/sma_vports.c sim/device/vports.c sim/device/vports.h
