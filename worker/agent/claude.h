/* Claude Code as a model. It may read and edit files in a scratch folder, and its edits are added to its reply. */
#pragma once

#include "agent/model.h"

/* Blocks until the call is over, and always sets answer->ending. */
void claude_ask(const struct model *model, const struct question *question, struct answer *answer);
