/* Passes the input that a WebSocket's client sends on to its run, a message at a time and in order. */
#pragma once

#include "bridge/db_pool.h"

#define TYPING_MESSAGE_MAX_BYTES (128 << 10)

struct typing;

/* Is called for each message that the database has answered. refusal is a message for the client, or absent. */
typedef void typing_answered(void *owner, struct span refusal);

/* Whether a client's message is one of input. Any other is ignored. */
bool typing_is_input(struct span message);

struct typing *typing_open(struct db_pool *pool, struct shares *shares, const char *run_id, const char *secret,
                           typing_answered *answered, void *owner);

void typing_add(struct typing *typing, struct span message);

/* Whether so many messages wait, or its share is so full, that no more should be read. False for NULL. */
bool typing_is_full(const struct typing *typing);

/* The owner is not called again. Messages that wait are still passed on. Takes NULL. */
void typing_close(struct typing *typing);
