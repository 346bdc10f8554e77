libsm_a_SOURCES += \
	sm/state/damage.c sm/state/damage.h \
	sm/state/drains.c sm/state/drains.h \
	sm/state/keyring.c sm/state/keyring.h \
	sm/state/lid_store.c sm/state/lid_store.h \
	sm/state/memo.c sm/state/memo.h
