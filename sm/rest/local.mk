libsm_a_SOURCES += \
	sm/rest/call.c sm/rest/call.h \
	sm/rest/jobs.c \
	sm/rest/reading.c \
	sm/rest/rest.c sm/rest/rest.h \
	sm/rest/writing.c
