/* Finds tampering that no digest covers: extra executions, forged or renamed principals, and hidden rows. */
#pragma once

#include "verifier/findings.h"
#include "verifier/rows.h"

/* Sends the query; relations_check reads its answer. */
int relations_open(struct rows *violations, const struct snapshot *snapshot, struct error *err);
int relations_check(struct rows *violations, struct findings *findings, struct error *err);
