/*
 * The secret that the managers of one subnet share, its form as a file, and the keys that are
 * derived from it. The secret itself never leaves the machine except as a copy of that file.
 */
#ifndef SM_STORE_SECRET_H
#define SM_STORE_SECRET_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { SECRET_BYTES = 32, SECRET_KEY_BYTES = 32, SECRET_FILE_MAX_BYTES = 1 << 16 };

struct secret {
	uint8_t bytes[SECRET_BYTES];
};

struct secret secret_generate(void);
/* A random number that nobody can foresee. */
uint64_t secret_new_nonce(void);

/* The contents of its file. The caller frees them. */
char *secret_to_text(const struct secret *secret);
/*
 * Reads what secret_to_text() wrote, whatever an editor or a terminal did to its encoding, case and
 * white space. Any other contents, such as random bytes, are taken as a pass phrase. Fails with
 * -EBADMSG for a file that is damaged or too short, and with -EPROTO for that of a later release.
 */
int secret_parse(const char *contents, size_t size, const char *path, struct secret *secret,
		 struct error *error);

/*
 * The key for one purpose, such as "replication". It tells nothing of the secret or of other keys.
 * Managers of different releases must agree on it, so a purpose's spelling never changes.
 */
void secret_derive(const struct secret *secret, const char *purpose, uint8_t key[SECRET_KEY_BYTES]);

#endif
