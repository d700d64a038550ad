/* Tells, for any language, whether what has been typed at a prompt is ready to run. */
#pragma once

#include "common/buf.h"

/*
 * text is whole lines. It is not ready while a bracket or a string of several lines is open, or after a backslash. A
 * block, which a colon or a decorator begins, goes on until an empty line.
 */
bool statement_is_whole(struct span text);
