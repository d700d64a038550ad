/* Stands in for engine/sandbox. There is one at a time, and the harness plays its runner. */
#pragma once

#include "executor/engine/sandbox.h"

/* True from sandbox_start until sandbox_destroy. */
bool fake_sandbox_exists(void);

/* Whether a frame would be delivered: it is listened to, and not paused. */
bool fake_sandbox_is_heard(void);

/* Each tells the owner. The last three do nothing if it would not hear. */
void fake_sandbox_greet(void);
void fake_sandbox_say(struct frame frame);
void fake_sandbox_end(struct span why);

/* As when the launcher cannot set its limits, or its spawner dies. */
void fake_sandbox_fail(int number);
