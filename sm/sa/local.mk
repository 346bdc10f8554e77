libsm_a_SOURCES += \
	sm/sa/aliases.c sm/sa/aliases.h \
	sm/sa/complaints.c sm/sa/complaints.h \
	sm/sa/dispatch.c \
	sm/sa/fabric_records.c \
	sm/sa/inspect.c sm/sa/inspect.h \
	sm/sa/ipoib_failures.c sm/sa/ipoib_failures.h \
	sm/sa/member_records.c \
	sm/sa/path.c sm/sa/path.h \
	sm/sa/path_records.c \
	sm/sa/query.c sm/sa/query.h \
	sm/sa/records.h \
	sm/sa/reports.c sm/sa/reports.h \
	sm/sa/route_map.c sm/sa/route_map.h \
	sm/sa/router_paths.c sm/sa/router_paths.h \
	sm/sa/sa.c sm/sa/sa.h \
	sm/sa/services.c sm/sa/services.h \
	sm/sa/state.h \
	sm/sa/subscriptions.c sm/sa/subscriptions.h \
	sm/sa/table_records.c \
	sm/sa/visibility.c sm/sa/visibility.h

libsm_a_SOURCES += \
	sm/sa/ends.c sm/sa/ends.h \
	sm/sa/vport_table.c sm/sa/vport_table.h \
	sm/sa/vports.c
