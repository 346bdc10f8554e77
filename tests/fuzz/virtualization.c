/* Each input is the data of an SMP about virtual ports. Decoding and encoding must lose no bit. */
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "mad/virtualization.h"
#include "tests/fuzz/input_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t block[SMP_DATA_BYTES] = { 0 }, copy[SMP_DATA_BYTES];
	struct notice notice;

	memcpy(block, data, MIN(size, sizeof(block)));
	memcpy(copy, block, sizeof(copy));

	struct virtualization_info virtualization = virtualization_info_decode(block);
	struct vport_info vport = vport_info_decode(block);

	virtualization_info_encode(&virtualization, copy);
	vport_info_encode(&vport, copy);
	assert(!memcmp(copy, block, sizeof(block)));
	assert(vnode_info_decode(block).pkey_capacity == virtualization.capacity);
	for (unsigned int at = 0; at < VPORT_STATES_PER_BLOCK; at += 2)
		assert((vport_state_decode(block, at) << 4 | vport_state_decode(block, at + 1)) ==
		       block[at / 2]);
	notice_decode(&notice, block);
	assert(!vport_trap_of(&notice) || vport_trap_of(&notice) == wire_get16(block + 62));
	return 0;
}
