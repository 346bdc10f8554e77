/*
 * The management class in which managers copy their state to each other. It is of the second vendor
 * range, where the kernel tells agents apart by an OUI too. Its datagrams have the method Send, so
 * the kernel expects no reply, and a host without such an agent drops them in silence.
 */
#ifndef MAD_REPLICATION_H
#define MAD_REPLICATION_H

enum {
	REPLICATION_CLASS = 0x3b,
	REPLICATION_CLASS_VERSION = 1,
	/* It has the bit for local use, so the IEEE assigns it to no vendor. */
	REPLICATION_OUI = 0x024942,
	/* After the MAD's header comes that of RMPP, which stays zero, and then the OUI. */
	REPLICATION_OUI_WORD_AT = 36,
	REPLICATION_DATA_AT = 40,
};

#endif
