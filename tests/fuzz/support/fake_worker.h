/* Stands in for the worker around one execution: its pool, its layers, its store's timers, its log and its keys. */
#pragma once

#include "common/limits.h"

/* Every ticket is good, and has these limits. */
extern struct limits fake_ticket_limits;
