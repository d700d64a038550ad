/* Writes output and results to the database, in batches, on a connection of its own. */
#pragma once

struct store;
struct worker;

struct store *store_open(struct worker *worker);

/* There is something to store: now, or in a moment, so that a short program's output and result share a commit. */
void store_now(struct store *store);
void store_soon(struct store *store);

void store_close(struct store *store);
