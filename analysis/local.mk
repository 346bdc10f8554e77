noinst_LIBRARIES += libanalysis.a
libanalysis_a_SOURCES = \
	analysis/checks/checks.h \
	analysis/checks/link_rates.c \
	analysis/checks/names.c \
	analysis/checks/self_loops.c \
	analysis/checks/single_points.c \
	analysis/checks/uplinks.c \
	analysis/drain_connectivity.c analysis/drain_connectivity.h \
	analysis/findings.c analysis/findings.h \
	analysis/levels.c analysis/levels.h \
	analysis/node_order.c analysis/node_order.h \
	analysis/reachable_topology.c analysis/reachable_topology.h \
	analysis/slurm_tree.c analysis/slurm_tree.h \
	analysis/topology_diff.c analysis/topology_diff.h
