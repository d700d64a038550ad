/* Finds rows that would change what the views show of a run, or whose it is, without being part of any digest. */
#pragma once

#include "audit/findings.h"
#include "audit/rows.h"

int relations_check(const struct snapshot *snapshot, struct findings *findings, struct error *err);
