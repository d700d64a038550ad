/* Reads what a model's server sends: lines of JSON from Ollama, and server-sent events from the others. */
#pragma once

#include "agent/model.h"

/* unread starts as {0}, and keeps a line that is not yet whole. Once the answer has failed, bytes are ignored. */
void chat_stream_feed(struct buf *unread, struct span bytes, struct answer *answer);

/* Call this at the end of the stream. The answer fails unless the server has said that the reply is over. */
void chat_stream_end(struct buf *unread, struct answer *answer);

/* Fails the answer, given a status other than 200 and the body that came with it. */
void chat_stream_refusal(long status, const char *body, struct answer *answer);
