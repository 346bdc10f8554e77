sbin_PROGRAMS += ibsmd
ibsmd_LDADD = $(PROGRAM_LIBS)
ibsmd_SOURCES = cli/ibsmd/main.c \
	cli/ibsmd/api_server.c cli/ibsmd/api_server.h \
	cli/ibsmd/arguments.c cli/ibsmd/arguments.h \
	cli/ibsmd/background.c cli/ibsmd/background.h \
	cli/ibsmd/blocking_call.c cli/ibsmd/blocking_call.h \
	cli/ibsmd/config_template.c cli/ibsmd/config_template.h \
	cli/ibsmd/control_group.c cli/ibsmd/control_group.h \
	cli/ibsmd/control_socket.c cli/ibsmd/control_socket.h \
	cli/ibsmd/http_connections.c cli/ibsmd/http_connections.h \
	cli/ibsmd/http_listener.c cli/ibsmd/http_listener.h \
	cli/ibsmd/log_file.c cli/ibsmd/log_file.h \
	cli/ibsmd/logging.c cli/ibsmd/logging.h \
	cli/ibsmd/metrics_server.c cli/ibsmd/metrics_server.h \
	cli/ibsmd/port_choice.c cli/ibsmd/port_choice.h \
	cli/ibsmd/reloader.c cli/ibsmd/reloader.h \
	cli/ibsmd/reply_slots.c cli/ibsmd/reply_slots.h \
	cli/ibsmd/secret_file.c cli/ibsmd/secret_file.h \
	cli/ibsmd/subnet_list.c cli/ibsmd/subnet_list.h \
	cli/ibsmd/services.c cli/ibsmd/services.h
