/* Finds rows that would change what the views show of a run, or whose it is, without being part of any digest. */
#pragma once

#include "verifier/findings.h"
#include "verifier/rows.h"

/* Sends the query; relations_check reads its answer. */
int relations_open(struct rows *strays, const struct snapshot *snapshot, struct error *err);
int relations_check(struct rows *strays, struct findings *findings, struct error *err);
