noinst_LIBRARIES += libfabric.a
libfabric_a_SOURCES = \
	fabric/avoid.c fabric/avoid.h \
	fabric/dump/draft.c fabric/dump/draft.h \
	fabric/dump/dump.h \
	fabric/dump/known_lines.c fabric/dump/known_lines.h \
	fabric/dump/plan_columns.c fabric/dump/plan_columns.h \
	fabric/dump/plan.h fabric/dump/read_plan.c \
	fabric/dump/port_rows.c fabric/dump/port_rows.h \
	fabric/dump/read_db_csv.c fabric/dump/read_iblinkinfo.c fabric/dump/read_net_dump.c \
	fabric/dump/read_cables.c fabric/dump/read_records.c fabric/dump/read_topology.c \
	fabric/dump/read_tables.c fabric/dump/read_vls.c fabric/dump/bind_lids.c \
	fabric/dump/table_draft.h \
	fabric/dump/write_tables.c fabric/dump/write_topology.c \
	fabric/generate/generate.c fabric/generate/generate.h \
	fabric/generate/shapes.c \
	fabric/generate/sketch.c fabric/generate/sketch.h \
	fabric/guid_list.c fabric/guid_list.h \
	fabric/host_list.c fabric/host_list.h \
	fabric/lids.c fabric/lids.h \
	fabric/link.c fabric/link.h \
	fabric/name_index.c fabric/name_index.h \
	fabric/names.c fabric/names.h \
	fabric/next_hops.c fabric/next_hops.h \
	fabric/node_set.c fabric/node_set.h \
	fabric/same_cable.h \
	fabric/table_column.c fabric/table_column.h \
	fabric/tables.c fabric/tables.h \
	fabric/topology_merge.c fabric/topology_merge.h \
	fabric/topology.c fabric/topology.h fabric/topology_builder.c
