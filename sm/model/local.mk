libsm_a_SOURCES += \
	sm/model/events.c sm/model/events.h \
	sm/model/view.c sm/model/view.h
