/* What both ends of the control socket must agree on. See docs/control.md. */
#ifndef PROTOCOL_LIMITS_H
#define PROTOCOL_LIMITS_H

enum { CONTROL_VERSION = 1, CONTROL_MAX_REQUEST_BYTES = 65536 };

#endif
