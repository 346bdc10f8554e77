sbin_PROGRAMS += ibsmd
ibsmd_LDADD = $(PROGRAM_LIBS)
ibsmd_SOURCES = \
	cli/ibsmd/arguments.c cli/ibsmd/arguments.h \
	cli/ibsmd/logging.c cli/ibsmd/logging.h \
	cli/ibsmd/main.c \
	cli/ibsmd/port_choice.c cli/ibsmd/port_choice.h
