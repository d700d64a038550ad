/* Stands in for engine/container. There is one at a time, and the harness plays its runner. */
#pragma once

#include "executor/engine/container.h"

/* True from container_start until container_destroy. */
bool fake_container_exists(void);

/* Whether a frame would be delivered: it is listened to, and not paused. */
bool fake_container_is_heard(void);

/* Each tells the owner. The last two do nothing if it would not hear. */
void fake_container_greet(void);
void fake_container_say(struct frame frame);
void fake_container_end(struct span why);
