ibsm_lab_SOURCES += \
	cli/ibsm-lab/traffic/command.c \
	cli/ibsm-lab/traffic/csv.c \
	cli/ibsm-lab/traffic/curves.c \
	cli/ibsm-lab/traffic/plot.c cli/ibsm-lab/traffic/plot.h \
	cli/ibsm-lab/traffic/report.c cli/ibsm-lab/traffic/report.h \
	cli/ibsm-lab/traffic/routings.c cli/ibsm-lab/traffic/routings.h \
	cli/ibsm-lab/traffic/study.c cli/ibsm-lab/traffic/study.h \
	cli/ibsm-lab/traffic/text.c
