/*
 * Topologies and tables in the files of the InfiniBand tools. Readers tell the formats apart by
 * their lines, skip the prompts and error messages that end up among them, and take "-" for
 * standard input. A file that is cut short or contradicts itself fails with its name and a line.
 */
#ifndef FABRIC_DUMP_DUMP_H
#define FABRIC_DUMP_DUMP_H

#include <stdio.h>

#include "fabric/lids.h"
#include "fabric/tables.h"

/*
 * Reads ibnetdiscover's output (plain, -f, -g, -p, or as ibdiagnet2 writes it), iblinkinfo's, an
 * ibsim net file, or a .db_csv, .net_dump or .lst file. LIDs stay as found, valid or not. The
 * origin is the file's first host, or its first node if it has no host.
 */
int dump_read_topology(const char *path, const struct warnings *warnings,
		       struct topology **topology, struct error *error);

/*
 * dump_read_topology(), but ready to route: a LID that is missing, out of range or taken twice is
 * reassigned, with a warning. Without rules, the dump's LMC is kept. -ENOSPC if the LIDs do not
 * suffice.
 */
int dump_read_routable(const char *path, const struct lid_rules *rules,
		       const struct warnings *warnings, struct topology **topology,
		       struct error *error);

/*
 * Reassigns LIDs in that way in a copy of found, with the same indices. path is for the warnings.
 */
int dump_make_routable(const char *path, const struct topology *found,
		       const struct lid_rules *rules, const struct warnings *warnings,
		       struct topology **topology, struct error *error);

/*
 * Reads the output of dump_fts or ibroute, opensm-lfts.dump, opensm.fdbs, path-sl and sl2vl, in
 * any mix. A folder stands for the tables in it.
 *
 * The result has its own copy of topology, with the same indices and with the LIDs that the
 * tables' comments give to each port. A port that they do not name keeps its LID if that is free,
 * and otherwise gets one that has no routes. The tables may be for an earlier state of the fabric:
 * switches that have gone are skipped, and new ones have no routes.
 */
int dump_read_tables(const struct topology *topology, const char *const *paths, size_t path_count,
		     const struct warnings *warnings, struct tables **tables, struct error *error);

/* Writers leave it to the caller to check ferror(). */

/* As ibnetdiscover would, starting with the origin. ibsim loads it. */
void dump_write_topology(FILE *file, const struct topology *topology);
/* opensm-subnet.lst */
void dump_write_subnet_list(FILE *file, const struct topology *topology);
/* opensm-lfts.dump */
void dump_write_lfts(FILE *file, const struct tables *tables);
/* opensm.fdbs: the same without the names, in a sixth of the space */
void dump_write_fdbs(FILE *file, const struct tables *tables);

/*
 * Creates the folder if need be, and writes opensm-lfts.dump, opensm-subnet.lst, opensm.fdbs, an
 * empty opensm.mcfdbs, and path-sl and sl2vl for `ibdmchk -c -d`: empty too, without a VL plan.
 */
int dump_write_folder(const char *folder, const struct tables *tables, struct error *error);

#endif
