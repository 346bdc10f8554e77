/*
 * All that is wrong, from every part of the daemon, with drains and acknowledgements taken into
 * account. Status, metrics, doctor and the report all read this, and so they agree. A problem is a
 * finding that is more than a note.
 */
#ifndef SM_CONTROL_FINDINGS_H
#define SM_CONTROL_FINDINGS_H

#include "analysis/findings.h"
#include "sm/control/control.h"

/* Visits every finding, the manager's problems first. finding is valid only during visit. */
void control_visit_findings(const struct control *control,
			    void (*visit)(void *context, const struct finding *finding),
			    void *context);
/* For health_setup's "checked", with the control as context. */
void control_end_mended_acknowledgements(void *context, const struct topology *topology);

#endif
