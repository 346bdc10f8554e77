libsm_a_SOURCES += \
	sm/model/attribute.h \
	sm/model/blocks.c sm/model/blocks.h \
	sm/model/events.c sm/model/events.h \
	sm/model/forwarding_mode.c sm/model/forwarding_mode.h \
	sm/model/lft_cache.c sm/model/lft_cache.h \
	sm/model/machines.c sm/model/machines.h \
	sm/model/subnet.c sm/model/subnet.h \
	sm/model/view.c sm/model/view.h
libsm_a_SOURCES += sm/model/vports.c sm/model/vports.h
