noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = \
	cli/command.c cli/command.h \
	cli/command_help.c cli/command_help.h \
	cli/ibsmd/control_socket.c cli/ibsmd/control_socket.h \
	cli/ibsmd/metrics_server.c cli/ibsmd/metrics_server.h \
	cli/ibsmd/services.c cli/ibsmd/services.h \
	cli/output.c cli/output.h \
	cli/socket_path.c cli/socket_path.h

include cli/ibsmctl/local.mk
include cli/ibsmd/local.mk
include cli/lab/local.mk
