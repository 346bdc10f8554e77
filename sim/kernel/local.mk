libsim_a_SOURCES += \
	sim/kernel/files.c \
	sim/kernel/internal.h \
	sim/kernel/port.c sim/kernel/port.h \
	sim/kernel/rmpp.c sim/kernel/rmpp.h \
	sim/kernel/transfers.c \
	sim/kernel/umad.h
