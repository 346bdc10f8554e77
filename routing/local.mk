noinst_LIBRARIES += librouting.a
librouting_a_SOURCES = \
	routing/aggregation/shared_cables.c routing/aggregation/shared_cables.h \
	routing/engine.c routing/engine.h \
	routing/engines/auto.c \
	routing/engines/dnup.c \
	routing/engines/dragonfly.c \
	routing/engines/file.c \
	routing/engines/ftree.c \
	routing/engines/general/bundles.c routing/engines/general/bundles.h \
	routing/engines/general/dimension_order.c routing/engines/general/dimension_order.h \
	routing/engines/general/grid.c routing/engines/general/grid.h \
	routing/engines/general/grid_directions.c routing/engines/general/grid_directions.h \
	routing/engines/general/groups.c routing/engines/general/groups.h \
	routing/engines/general/layers.c routing/engines/general/layers.h \
	routing/engines/general/ordering.c routing/engines/general/ordering.h \
	routing/engines/general/vl_plan.c routing/engines/general/vl_plan.h \
	routing/engines/general/prices.c routing/engines/general/prices.h \
	routing/engines/general/shortest.c routing/engines/general/shortest.h \
	routing/engines/general/tree_set.c routing/engines/general/tree_set.h \
	routing/engines/irregular.c routing/engines/irregular.h \
	routing/engines/large_tree.c routing/engines/large_tree.h \
	routing/engines/lash.c \
	routing/engines/minhop.c \
	routing/engines/nue.c \
	routing/engines/registry.c routing/engines/registry.h \
	routing/engines/rivals.c routing/engines/rivals.h \
	routing/engines/sssp.c \
	routing/engines/torus.c \
	routing/engines/tree/allowed.c routing/engines/tree/allowed.h \
	routing/engines/tree/balance.c routing/engines/tree/balance.h \
	routing/engines/tree/chooser.c routing/engines/tree/chooser.h \
	routing/engines/tree/down_paths.c routing/engines/tree/down_paths.h \
	routing/engines/tree/hierarchy.c routing/engines/tree/hierarchy.h \
	routing/engines/tree/host_order.c routing/engines/tree/host_order.h \
	routing/engines/tree/hosts.c routing/engines/tree/hosts.h \
	routing/engines/tree/leaves.c routing/engines/tree/leaves.h \
	routing/engines/tree/loads.c routing/engines/tree/loads.h \
	routing/engines/tree/lookup.c routing/engines/tree/lookup.h \
	routing/engines/tree/mover.c routing/engines/tree/mover.h \
	routing/engines/tree/order.c routing/engines/tree/order.h \
	routing/engines/tree/polish.c routing/engines/tree/polish.h \
	routing/engines/tree/route.c routing/engines/tree/route.h \
	routing/engines/tree/rows.c routing/engines/tree/rows.h \
	routing/engines/updn.c \
	routing/graph/branch.h \
	routing/graph/cdg.c routing/graph/cdg.h \
	routing/graph/distances.c routing/graph/distances.h \
	routing/graph/graph.c routing/graph/graph.h \
	routing/graph/multicast_tree.h \
	routing/graph/load_bounds.c routing/graph/load_bounds.h \
	routing/graph/patch.c routing/graph/patch.h \
	routing/graph/usable.c routing/graph/usable.h \
	routing/graph/wiring.c routing/graph/wiring.h \
	routing/heal/heal.c routing/heal/heal.h \
	routing/heal/make_room.c routing/heal/make_room.h \
	routing/heal/matching.c routing/heal/matching.h \
	routing/heal/mover.c routing/heal/mover.h \
	routing/heal/single_moves.c routing/heal/single_moves.h \
	routing/heal/sequence.c routing/heal/sequence.h \
	routing/heal/traffic_cost.c routing/heal/traffic_cost.h \
	routing/jobs/all_to_all_placement.c \
	routing/jobs/cable_sharing.c routing/jobs/cable_sharing.h \
	routing/jobs/detour_search.c routing/jobs/detour_search.h \
	routing/jobs/entry_mover.c routing/jobs/entry_mover.h \
	routing/jobs/flow_search.c routing/jobs/flow_search.h \
	routing/jobs/job.c routing/jobs/job.h \
	routing/jobs/job_crossings.c routing/jobs/job_crossings.h \
	routing/jobs/job_cuts.c routing/jobs/job_cuts.h \
	routing/jobs/job_demand.c routing/jobs/job_demand.h \
	routing/jobs/job_pattern.c routing/jobs/job_pattern.h \
	routing/jobs/job_routes.c routing/jobs/job_routes.h \
	routing/jobs/job_shares.c routing/jobs/job_shares.h \
	routing/jobs/job_traffic.c routing/jobs/job_traffic.h \
	routing/jobs/link_prices.h \
	routing/jobs/load_table.c routing/jobs/load_table.h \
	routing/jobs/moved_entries.c routing/jobs/moved_entries.h \
	routing/jobs/placement.h \
	routing/jobs/single_flow_placement.c \
	routing/multicast/multicast.h \
	routing/multicast/spanning.c routing/multicast/spanning.h \
	routing/multicast/tree.c \
	routing/quality/analysis.c routing/quality/analysis.h \
	routing/quality/balance.c routing/quality/balance.h \
	routing/repair/broken_routes.c routing/repair/broken_routes.h \
	routing/repair/change_proof.c routing/repair/change_proof.h \
	routing/repair/delta.c routing/repair/delta.h \
	routing/repair/delta_repair.c routing/repair/delta_repair.h \
	routing/repair/departed_rows.c routing/repair/departed_rows.h \
	routing/repair/full_fabric.c routing/repair/full_fabric.h \
	routing/repair/lid_repair.c routing/repair/lid_repair.h \
	routing/repair/local.c \
	routing/repair/repair.h \
	routing/repair/salvage.c \
	routing/repair/state.c routing/repair/state.h \
	routing/repair/surviving_routes.c routing/repair/surviving_routes.h \
	routing/repair/tree_turns.c routing/repair/tree_turns.h \
	routing/repair/weighted_load.c routing/repair/weighted_load.h \
	routing/routing.c routing/routing.h \
	routing/transition/advance.c routing/transition/advance.h \
	routing/transition/batches.c routing/transition/batches.h \
	routing/transition/precedence.c routing/transition/precedence.h \
	routing/transition/step_turns.c routing/transition/step_turns.h \
	routing/transition/transition.c routing/transition/transition.h \
	routing/transition/update.c routing/transition/update.h \
	routing/turns/acyclic_turn_set.c routing/turns/acyclic_turn_set.h \
	routing/turns/column.c routing/turns/column.h \
	routing/turns/counted_turns.c routing/turns/counted_turns.h \
	routing/turns/lane_order.c routing/turns/lane_order.h \
	routing/turns/mixture.c routing/turns/mixture.h \
	routing/turns/route_turns.c routing/turns/route_turns.h \
	routing/turns/scan.c routing/turns/scan.h \
	routing/turns/tracer.c routing/turns/tracer.h \
	routing/turns/turns.c routing/turns/turns.h \
	routing/verify/flooding.c routing/verify/flooding.h \
	routing/verify/layout.c routing/verify/layout.h \
	routing/verify/packets.c routing/verify/packets.h \
	routing/verify/verify.c routing/verify/verify.h \
	routing/verify/waits.c routing/verify/waits.h
