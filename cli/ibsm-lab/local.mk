bin_PROGRAMS += ibsm-lab
ibsm_lab_LDADD = $(PROGRAM_LIBS)
EXTRA_ibsm_lab_DEPENDENCIES = ibsm-lab-shim.so
ibsm_lab_SOURCES = \
	cli/ibsm-lab/commands.h \
	cli/ibsm-lab/generate.c \
	cli/ibsm-lab/faults.c \
	cli/ibsm-lab/main.c \
	cli/ibsm-lab/probe.c \
	cli/ibsm-lab/run.c \
	cli/ibsm-lab/stats.c

include cli/ibsm-lab/traffic/local.mk
