/* Models that are reached over HTTP: Ollama's own API, and OpenAI's chat completions. */
#pragma once

#include "agent/model.h"

/* Blocks until the call is over, and always sets answer->ending. */
void chat_ask(const struct model *model, const struct question *question, struct answer *answer);
