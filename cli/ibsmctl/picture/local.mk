ibsmctl_SOURCES += \
	cli/ibsmctl/picture/dot.c \
	cli/ibsmctl/picture/measured_traffic.c cli/ibsmctl/picture/measured_traffic.h \
	cli/ibsmctl/picture/page.h \
	cli/ibsmctl/picture/report.c \
	cli/ibsmctl/picture/report_data.c cli/ibsmctl/picture/report_data.h \
	cli/ibsmctl/picture/slurm.c
nodist_ibsmctl_SOURCES = report_page.c
CLEANFILES += report_page.c

page_dir = $(srcdir)/cli/ibsmctl/picture/page
# Joined into one script, in this order.
page_scripts = $(page_dir)/fabric.js $(page_dir)/search.js $(page_dir)/layout.js \
	$(page_dir)/drawing.js $(page_dir)/pointer.js $(page_dir)/panels.js $(page_dir)/main.js
page_files = $(page_dir)/page.html $(page_dir)/page.css $(page_scripts)
EXTRA_DIST += $(page_files)

report_page.c: $(page_files)
	$(AM_V_GEN)embed() { \
		echo "const char $$1[] = {" && shift && \
		od -An -v -to1 "$$@" | sed "s/ \([0-7]*\)/'\\\\\1',/g" && echo "0 };"; \
	}; { \
		echo '#include "cli/ibsmctl/picture/page.h"' && \
		embed page_html $(page_dir)/page.html && \
		embed page_style $(page_dir)/page.css && \
		embed page_script $(page_scripts); \
	} >$@.tmp && mv $@.tmp $@
