/* Recomputes every chain, matches each event with its leaf, and has each run's content checked against its chain. */
#pragma once

#include "audit/findings.h"
#include "audit/rows.h"

int chain_check(const struct snapshot *snapshot, struct findings *findings, struct error *err);
