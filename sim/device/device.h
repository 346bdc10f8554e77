/* A device's settings and tables: their contents at power-on, and their storage. */
#ifndef SIM_DEVICE_DEVICE_H
#define SIM_DEVICE_DEVICE_H

#include "sim/core/model.h"

/* Sets everything as at power-on, with all links down. */
void device_reset(struct lab_node *node);
void device_free_tables(struct lab_node *node);
/* Tells the watches of an end port's node. events is a set of enum port_event. */
void device_announce(struct lab_port *port, unsigned int events);

unsigned int port_pkey_slots(const struct lab_port *port);
uint16_t port_pkey(const struct lab_port *port, unsigned int index);
uint64_t port_guid(const struct lab_port *port, unsigned int index);
void port_put_gid(const struct lab_port *port, unsigned int index, uint8_t *gid);
/* Of the node that the port's driver sees. A function is a node of its own. */
uint64_t port_node_guid(const struct lab_port *port);
const char *port_description(const struct lab_port *port);
uint64_t port_sl2vl(const struct lab_port *output, unsigned int input);
struct lab_vlarb port_vlarb(const struct lab_port *port);
/* How many inputs have an SL-to-VL map towards this port. */
unsigned int port_input_count(const struct lab_port *port);

/* The same tables, to be written. */
uint16_t *port_writable_pkeys(struct lab_port *port);
uint64_t *port_writable_guids(struct lab_port *port);
uint64_t *port_writable_sl2vl(struct lab_port *port);
struct lab_vlarb *port_writable_vlarb(struct lab_port *port);

/* What the tables hold, whatever their tops say. */
uint8_t switch_lft_entry(const struct lab_node *node, unsigned int lid);
uint16_t switch_mft_mask(const struct lab_node *node, unsigned int mlid, unsigned int position);
unsigned int switch_mft_positions(const struct lab_node *node);
/* The entry, which is followed by the rest of its block. */
uint8_t *switch_writable_lft(struct lab_node *node, unsigned int lid);
uint16_t *switch_writable_mft(struct lab_node *node, unsigned int mlid, unsigned int position);

/* Where packets really go, given the tables' tops and any hidden table. */
uint8_t switch_route(const struct lab_node *node, unsigned int lid);
bool switch_copies_to(const struct lab_node *node, unsigned int mlid, unsigned int number);

#endif
