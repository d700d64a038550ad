/*
 * Compares the stored rows with what the events say, by the queries in functions/rules. This binary has their text, so
 * the database's own copies of them are not trusted.
 */
#pragma once

#include "verifier/findings.h"
#include "verifier/rows.h"

#define MOST_RULES 6

/* A connection for each rule. Starts as {0}. */
struct rules {
    PGconn *running[MOST_RULES];
    size_t count;
};

/* Sends the queries, so that the database works on them while the caller does. Always call rules_close. */
int rules_open(struct rules *rules, const struct snapshot *snapshot, struct error *err);

/* Reports what they found. */
int rules_check(struct rules *rules, struct findings *findings, struct error *err);

void rules_close(struct rules *rules);
