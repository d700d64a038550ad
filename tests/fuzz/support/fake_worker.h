/* Stands in for the worker around one execution: its pool, its layers, its events, its log and its keys. */
#pragma once

#include "executor/workload.h"

/* Every ticket is good, and has these limits. */
extern struct limits fake_ticket_limits;

extern const struct workload_events fake_workload_events;
