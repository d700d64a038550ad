/*
 * The agent process. It holds the models' keys and the tokens of the runs that it has leased, and never touches a
 * container. What to do next is decided in functions/agent/, so that each step is saved in the transaction that
 * decides it.
 *
 *   agent (claims, renews) --a thread for each lease--> turn --> chat: Ollama, or OpenAI's API
 *                                                            +-> claude --> bubblewrap: Claude Code
 */
#pragma once

#include "common/config.h"

#define AGENT_USER "runmoat-agent"

/* Runs until SIGTERM or SIGINT. Started as root, it becomes AGENT_USER. */
int agent_run(const struct config *config, const char *database_url, struct error *err);
