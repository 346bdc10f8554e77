noinst_LIBRARIES += libconf.a
libconf_a_SOURCES = \
	conf/config.c conf/config.h \
	conf/congestion_options.c conf/congestion_options.h \
	conf/guid_files.c conf/guid_files.h \
	conf/import_features.c conf/import_features.h \
	conf/import_values.c conf/import_values.h \
	conf/qos_members.c \
	conf/import.c conf/import.h \
	conf/inert_options.c \
	conf/listen_address.c conf/listen_address.h \
	conf/option_table.c conf/option_table.h conf/option_values.c conf/options.h \
	conf/partitions.c conf/partitions.h conf/partition_rules.h \
	conf/partitions_read.c conf/partition_groups.c conf/partition_reader.h \
	conf/prefix_routes.c conf/prefix_routes.h \
	conf/qos_policy.c conf/qos_policy.h conf/qos_ranges.c conf/qos_rules.h \
	conf/qos_read.c conf/qos_fields.c conf/qos_reader.h conf/qos_ulps.c \
	conf/secrets.c conf/secrets.h \
	conf/settings.c conf/settings.h \
	conf/values.c conf/values.h

examplesdir = $(docdir)/examples
dist_examples_DATA = conf/congestion.conf conf/ibsmd.conf conf/partitions.conf conf/qos-policy.conf
libconf_a_SOURCES += conf/vport_bindings.c conf/vport_bindings.h
libconf_a_SOURCES += conf/partition_diff.c conf/partition_diff.h
