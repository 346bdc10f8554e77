noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = \
	cli/common/command.c cli/common/command.h \
	cli/common/command_help.c cli/common/command_help.h \
	cli/ibsmd/control_socket.c cli/ibsmd/control_socket.h \
	cli/ibsmd/metrics_server.c cli/ibsmd/metrics_server.h \
	cli/ibsmd/services.c cli/ibsmd/services.h \
	cli/common/output.c cli/common/output.h \
	cli/common/socket_path.c cli/common/socket_path.h

include cli/ibsmctl/local.mk
include cli/ibsmd/local.mk
include cli/ibsm-lab/local.mk
