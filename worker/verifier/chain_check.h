/* Recomputes every chain, and matches each event with its leaf. */
#pragma once

#include "verifier/findings.h"
#include "verifier/rows.h"

struct chain_walk {
    struct findings *findings;
    struct rows events, entries;
};

/* Sends the queries, so that the database sorts while the caller does other work. Always call chain_check_close. */
int chain_check_open(struct chain_walk *walk, const struct snapshot *snapshot, struct findings *findings,
                     struct error *err);
int chain_check(struct chain_walk *walk, struct error *err);
void chain_check_close(struct chain_walk *walk);
