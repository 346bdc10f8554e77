noinst_LIBRARIES += libanalysis.a
libanalysis_a_SOURCES = \
	analysis/checks/all.c analysis/checks/all.h \
	analysis/checks/checks.h \
	analysis/checks/link_rates.c \
	analysis/checks/missing.c \
	analysis/checks/names.c \
	analysis/checks/rails.c \
	analysis/checks/self_loops.c \
	analysis/checks/single_points.c \
	analysis/checks/uplinks.c \
	analysis/components.c analysis/components.h \
	analysis/crossings.c analysis/crossings.h \
	analysis/drain_connectivity.c analysis/drain_connectivity.h \
	analysis/findings.c analysis/findings.h \
	analysis/grouping.c analysis/grouping.h \
	analysis/history.c analysis/history.h \
	analysis/job_report.c analysis/job_report.h \
	analysis/levels.c analysis/levels.h \
	analysis/node_matching.c analysis/node_matching.h \
	analysis/node_order.c analysis/node_order.h \
	analysis/plan_devices.c analysis/plan_devices.h \
	analysis/planned_topology.c analysis/planned_topology.h \
	analysis/reachable_topology.c analysis/reachable_topology.h \
	analysis/route_scope.c analysis/route_scope.h \
	analysis/slurm_tree.c analysis/slurm_tree.h \
	analysis/subnets.c analysis/subnets.h \
	analysis/topology_diff.c analysis/topology_diff.h
