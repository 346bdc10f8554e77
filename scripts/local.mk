bashcompletiondir = $(datadir)/bash-completion/completions
EXTRA_DIST += scripts/ibsm.bash-completion

# bash looks for a file named after the program.
install-data-local:
	$(MKDIR_P) $(DESTDIR)$(bashcompletiondir) $(DESTDIR)$(sysconfdir)/ibsm
	for program in ibsmctl ibsm-lab ibsmd; do \
		$(INSTALL_DATA) $(srcdir)/scripts/ibsm.bash-completion \
			$(DESTDIR)$(bashcompletiondir)/$$program || exit; \
	done

uninstall-local:
	rm -f $(DESTDIR)$(bashcompletiondir)/ibsmctl $(DESTDIR)$(bashcompletiondir)/ibsm-lab \
		$(DESTDIR)$(bashcompletiondir)/ibsmd
EXTRA_DIST += scripts/demo scripts/fuzz scripts/lint scripts/package scripts/prepare.sh scripts/test
EXTRA_DIST += scripts/kernel scripts/traffic-plots

hookdir = $(pkglibdir)
dist_hook_SCRIPTS = scripts/slurm-hook
