noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = \
	cli/common/command.c cli/common/command.h \
	cli/common/command_help.c cli/common/command_help.h \
	cli/common/job_routing.c cli/common/job_routing.h \
	cli/common/output.c cli/common/output.h \
	cli/common/progress.c cli/common/progress.h \
	cli/common/socket_path.c cli/common/socket_path.h

include cli/ibsmctl/local.mk
include cli/ibsmd/local.mk
include cli/ibsm-lab/local.mk
