# Under the prefix, where systemd looks for both /usr and /usr/local.
systemdunitdir = $(prefix)/lib/systemd/system
plain_units = systemd/ibsmd.service systemd/ibsmd-wait-online.service
port_units = systemd/ibsmd@.service systemd/ibsmd-wait-online@.service
systemdunit_DATA = $(plain_units) $(port_units)
EXTRA_DIST += systemd/ibsmd.service.in systemd/ibsmd-wait-online.service.in
CLEANFILES += $(systemdunit_DATA)

# A unit and its template for one port come from one file, so that they cannot drift apart.
make_unit = $(AM_V_GEN)$(MKDIR_P) systemd && sed <$< >$@ -e 's|[@]sbindir@|$(sbindir)|g' \
	-e 's|[@]bindir@|$(bindir)|g' -e 's|[@]localstatedir@|$(localstatedir)|g' \
	-e 's|[@]runstatedir@|$(runstatedir)|g'

$(plain_units): systemd/%.service: systemd/%.service.in Makefile
	$(make_unit) -e 's|@ON_PORT@||; s|@PORT_OPTION@||; s|@INSTANCE@||; s|@SOCKET@|ibsmd|'

$(port_units): systemd/%@.service: systemd/%.service.in Makefile
	$(make_unit) -e 's|@ON_PORT@| on port %i|; s|@PORT_OPTION@| --guid %i|' \
		-e 's|@INSTANCE@|@%i|; s|@SOCKET@|%i|'
