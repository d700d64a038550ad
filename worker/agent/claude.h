/* Claude Code, as an author: it may read and edit in a scratch folder, and what it leaves there becomes its reply. */
#pragma once

#include "agent/model.h"

void claude_ask(const struct model *model, const struct question *question, struct answer *answer);
