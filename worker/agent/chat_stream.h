/* Reads what a model's server sends: lines of JSON from Ollama, and server-sent events from the others. */
#pragma once

#include "agent/model.h"

/* unread starts as {0}, and keeps a line that is not yet whole. Nothing more is taken once there is a fault. */
void chat_stream_feed(struct buf *unread, struct span bytes, struct answer *answer);

/* A stream that never said that the reply was over has broken. */
void chat_stream_end(struct buf *unread, struct answer *answer);

/* The body of an answer with a status other than 200. */
void chat_stream_refusal(long status, const char *body, struct answer *answer);
