bin_PROGRAMS += ibsmctl
ibsmctl_LDADD = $(PROGRAM_LIBS)
ibsmctl_SOURCES = \
	cli/ibsmctl/commands.h \
	cli/ibsmctl/completion.c cli/ibsmctl/completion.h \
	cli/ibsmctl/config.c cli/ibsmctl/config_import.c \
	cli/ibsmctl/change/api_token.c \
	cli/ibsmctl/change/disable.c \
	cli/ibsmctl/change/drain.c \
	cli/ibsmctl/change/handover.c \
	cli/ibsmctl/change/partition.c \
	cli/ibsmctl/change/job.c \
	cli/ibsmctl/change/places.c cli/ibsmctl/change/places.h \
	cli/ibsmctl/change/requests.c \
	cli/ibsmctl/change/unapplied.c cli/ibsmctl/change/unapplied.h \
	cli/ibsmctl/client.c cli/ibsmctl/client.h \
	cli/ibsmctl/doctor/acknowledge.c \
	cli/ibsmctl/doctor/bugreport.c \
	cli/ibsmctl/doctor/gather.c cli/ibsmctl/doctor/gather.h \
	cli/ibsmctl/doctor/daemons.c cli/ibsmctl/doctor/daemons.h \
	cli/ibsmctl/doctor/doctor.c \
	cli/ibsmctl/explain/diff.c \
	cli/ibsmctl/explain/events.c \
	cli/ibsmctl/explain/path.c \
	cli/ibsmctl/look/dump.c \
	cli/ibsmctl/look/inventory.c \
	cli/ibsmctl/look/registries.c \
	cli/ibsmctl/look/routes.c \
	cli/ibsmctl/look/status.c \
	cli/ibsmctl/look/top.c \
	cli/ibsmctl/look/vports.c \
	cli/ibsmctl/moments.c cli/ibsmctl/moments.h \
	cli/ibsmctl/phrases.c cli/ibsmctl/phrases.h \
	cli/ibsmctl/renaming.c cli/ibsmctl/renaming.h \
	cli/ibsmctl/scope.c cli/ibsmctl/scope.h \
	cli/ibsmctl/source.c cli/ibsmctl/source.h \
	cli/ibsmctl/main.c

include cli/ibsmctl/routes/local.mk
include cli/ibsmctl/picture/local.mk
