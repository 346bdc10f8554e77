ibsmctl_SOURCES += \
	cli/ibsmctl/routes/additions.c cli/ibsmctl/routes/additions.h \
	cli/ibsmctl/routes/compare.c \
	cli/ibsmctl/routes/dry_run.c cli/ibsmctl/routes/dry_run.h \
	cli/ibsmctl/routes/forecast.c cli/ibsmctl/routes/forecast.h \
	cli/ibsmctl/routes/job_judgement.c cli/ibsmctl/routes/job_judgement.h \
	cli/ibsmctl/routes/judgement.c cli/ibsmctl/routes/judgement.h \
	cli/ibsmctl/routes/route.c \
	cli/ibsmctl/routes/verify.c \
	cli/ibsmctl/routes/whatif.c
