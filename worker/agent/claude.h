/* Claude Code, as an author: it may read and edit in a scratch folder, and what it leaves there becomes its reply. */
#pragma once

#include "agent/model.h"

/* Blocks until the call is over, and always sets answer->ending. */
void claude_ask(const struct model *model, const struct question *question, struct answer *answer);
