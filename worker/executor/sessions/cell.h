/* The driver of a cell, which borrows its session's sandbox. */
#pragma once

#include "executor/execution.h"

/* Call it once the ticket is verified. It gives the cell its session's image and lease. */
void cell_join(struct execution *cell);

/* Whether its session can take it now. If that session never will, this ends the cell. */
bool cell_has_session(struct execution *cell);

/* Takes a cell that has its session, and all else that it was WAITING for. */
void cell_start(struct execution *cell);
