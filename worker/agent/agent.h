/*
 * The agent process. It holds model keys and the tokens of the runs in hand, and never a container. The loop itself is
 * in functions/agent/, so that each step is saved in the transaction that decides it.
 *
 *   agent (claims, renews) --a thread for each lease--> turn --> model --> chat: Ollama, or OpenAI's API
 *                                                                      +-> claude --> jail: Claude Code
 */
#pragma once

#include "common/config.h"

/* Runs until SIGTERM or SIGINT. Started as root, it becomes this user. */
#define AGENT_USER "runmoat-agent"
int agent_run(const struct config *config, const char *database_url, struct error *err);
