/* Models that are reached over HTTP: Ollama's own API, and OpenAI's chat completions. */
#pragma once

#include "agent/model.h"

void chat_ask(const struct model *model, const struct question *question, struct answer *answer);
