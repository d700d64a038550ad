/*
 * Tells runtimes how much memory and CPU they have, in the files under /sys where they look for a container's limits.
 * sandbox/setup.sh makes those links to the files that this writes.
 */
#pragma once

#include "protocol.h"

void share_publish(struct frame_share share);
