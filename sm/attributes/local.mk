libsm_a_SOURCES += \
	sm/attributes/classes.c \
	sm/attributes/description.c \
	sm/attributes/fdr10.c \
	sm/attributes/general_info.c sm/attributes/general_info.h \
	sm/attributes/intent.h \
	sm/attributes/lft.c sm/attributes/lft.h \
	sm/attributes/link_state.c sm/attributes/link_state.h \
	sm/attributes/pkeys.c \
	sm/attributes/port_info.c \
	sm/attributes/port_settings.c sm/attributes/port_settings.h \
	sm/attributes/registrations.c \
	sm/attributes/restart.c sm/attributes/restart.h \
	sm/attributes/switch_info.c \
	sm/attributes/vendor_forwarding.c sm/attributes/vendor_forwarding.h \
	sm/attributes/vl_tables.c sm/attributes/vl_tables.h
libsm_a_SOURCES += \
	sm/attributes/virtualization.c sm/attributes/virtualization.h \
	sm/attributes/vport_info.c \
	sm/attributes/vport_pkeys.c \
	sm/attributes/vport_routes.c sm/attributes/vport_routes.h
libsm_a_SOURCES += sm/attributes/vport_strays.c sm/attributes/vport_strays.h
