/* Injects faults into the lab. Chances are from 0 to 1, and drawn from the lab's seed. */
#ifndef SIM_FAULTS_FAULTS_H
#define SIM_FAULTS_FAULTS_H

#include "sim/core/types.h"

/* Pulls the cable at a port, named by either end. -ENOENT if it has none. Repeating is fine. */
int lab_unlink(struct lab *lab, uint32_t port);
/* Puts it back; the link is in Init at once if both ends are able. -ENOENT if there was none. */
int lab_relink(struct lab *lab, uint32_t port);
/* Lays a new cable, in place of any that the two ports had. -EINVAL for a port 0. */
int lab_connect(struct lab *lab, uint32_t port, uint32_t other_port);
/* Pulls the cable now and puts it back after half the period, count times. */
int lab_flap(struct lab *lab, uint32_t port, unsigned int count, uint64_t period_us);
/* Retrains the link with at most these lanes and this speed. 0 lifts either limit. */
int lab_degrade(struct lab *lab, uint32_t port, unsigned int lanes, enum link_speed speed);

/* Cuts a node's power: its links fall, it forgets all, and its open ports are removed. */
void lab_remove_node(struct lab *lab, uint32_t node);
void lab_restore_node(struct lab *lab, uint32_t node);
/* Cuts a node's power, and restores it after down_us. */
void lab_reboot_node(struct lab *lab, uint32_t node, uint64_t down_us);
/* As a driver reload does: open ports are removed and the links retrain, but settings stay. */
void lab_reset_device(struct lab *lab, uint32_t node);

/* A mute node's agents answer nothing. Its links stay up, and it still forwards. */
void lab_mute(struct lab *lab, uint32_t node, bool mute);
/* Its SMA acts at once, but each reply leaves this much later. 0 ends that. */
void lab_slow_down(struct lab *lab, uint32_t node, uint64_t delay_us);
/* Gives or takes a set of enum lab_quirk; with NO_INDEX, on every node. */
void lab_set_quirks(struct lab *lab, uint32_t node, unsigned int quirks, bool present);
/* Makes a node report the GUIDs of another, and retrains its links. Pass itself to undo that. */
void lab_duplicate_guid(struct lab *lab, uint32_t node, uint32_t original);
/* Changes NodeDescription, with trap 144 where the device has it. */
void lab_describe(struct lab *lab, uint32_t node, const char *description);

/*
 * Sets the noise for MADs from or to one node, which replaces the fabric's. With NO_INDEX, it sets
 * the fabric's. NULL removes it. MADs that stay inside a node are never lost, late or doubled.
 */
void lab_set_noise(struct lab *lab, uint32_t node, const struct lab_noise *noise);

void lab_add_to_counter(struct lab *lab, uint32_t port, enum lab_counter counter, uint64_t amount);
/* Adds per_second at the end of each second from now on; 0 stops it. */
void lab_raise_counter(struct lab *lab, uint32_t port, enum lab_counter counter,
		       uint64_t per_second);
void lab_stop_counters(struct lab *lab);

#endif
