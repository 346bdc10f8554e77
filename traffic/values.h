/* Reads the values of settings, as people type them. Each is false if the text is not one. */
#ifndef TRAFFIC_VALUES_H
#define TRAFFIC_VALUES_H

#include "traffic/setup.h"

/* "100ns" or "1.5 ms"; only 0 needs no unit. */
bool value_to_time(const char *text, uint64_t *time_ps);
/* "256", "4K" or "1MiB", in powers of two. */
bool value_to_bytes(const char *text, uint32_t *bytes);
/* "2K", a range "64-4K", "exp:1K", or a mix with weights "64@9+4K@1". */
bool value_to_payload(const char *text, struct payload *payload);
/* "4xEDR". */
bool value_to_rate(const char *text, struct physical_rate *rate);
/* "none", "pci", "pci-x", "pcie4x16" or "12GB/s". */
bool value_to_bus(const char *text, struct host_bus *bus);
/* As in opensm.conf: "0,1,2". The SLs that follow the last are dropped. */
bool value_to_sl2vl(const char *text, uint64_t *map);
/* As in opensm.conf: "0:64,1:192". */
bool value_to_vlarb(const char *text, struct lab_vlarb_entry entries[LAB_VLARB_ENTRIES]);

#endif
