/* Cables from a switch to itself. */
#include "analysis/checks/checks.h"

void check_self_loops(const struct checkup *checkup)
{
	const struct port *ports = checkup->topology->ports;

	for (uint32_t port = 0; port < checkup->topology->port_count; port++) {
		uint32_t peer = ports[port].peer;

		if (peer != NO_INDEX && peer > port && ports[peer].node == ports[port].node &&
		    topology_peer_switch(checkup->topology, port) != NO_INDEX)
			findings_add(checkup->findings,
				     &(struct finding_facts){ "self_loop", checkup->topology,
							      .port = port },
				     "%s is cabled to port %u of the same switch",
				     topology_label(checkup->topology, port).text,
				     ports[peer].number);
	}
}
