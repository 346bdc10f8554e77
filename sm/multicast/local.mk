libsm_a_SOURCES += \
	sm/multicast/groups.c sm/multicast/groups.h \
	sm/multicast/groups_file.c \
	sm/multicast/guard.c sm/multicast/guard.h \
	sm/multicast/held_links.c sm/multicast/held_links.h \
	sm/multicast/mft.c sm/multicast/mft.h \
	sm/multicast/mft_pass.c \
	sm/multicast/mft_state.h \
	sm/multicast/mlid_state.h \
	sm/multicast/mlids.c sm/multicast/mlids.h \
	sm/multicast/trees.c
