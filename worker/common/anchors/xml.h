/* The plain XML that AWS answers with, through Expat. */
#pragma once

#include "common/json.h"

/*
 * Returns the root element as an object, or NULL. An element with children is an object, in which a name may repeat;
 * one without is a string.
 */
cJSON *xml_parse(struct span text);
