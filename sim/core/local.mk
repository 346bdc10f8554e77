libsim_a_SOURCES += \
	sim/core/congestion.h \
	sim/core/model.c sim/core/model.h \
	sim/core/profiles.c sim/core/profiles.h \
	sim/core/record.c sim/core/record.h \
	sim/core/types.h
libsim_a_SOURCES += sim/core/vport_types.h
