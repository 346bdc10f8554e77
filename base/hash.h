/* uthash, with helpers for GUID keys, iteration and freeing. Entries call their handle hh. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>
#include <uthash.h>

#define HASH_FIND_GUID(head, guid_pointer, found) \
	HASH_FIND(hh, head, guid_pointer, sizeof(uint64_t), found)
#define HASH_ADD_GUID(head, member, entry) HASH_ADD(hh, head, member, sizeof(uint64_t), entry)

/* In the order of insertion. The body must not remove entry: HASH_ITER allows that. */
#define HASH_FOR_EACH(entry, head) \
	for (__typeof__(*(head)) *(entry) = (head); (entry); (entry) = (entry)->hh.next)

#define HASH_FREE_ALL(head, release)                     \
	do {                                             \
		__typeof__(head) entry_ = (head), next_; \
		HASH_CLEAR(hh, head);                    \
		for (; entry_; entry_ = next_) {         \
			next_ = entry_->hh.next;         \
			release(entry_);                 \
		}                                        \
	} while (0)

#endif
