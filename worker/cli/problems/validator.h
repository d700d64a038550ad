/* A Kattis package's output validator, as a problem's checker or interactor. */
#pragma once

#include "cli/api.h"
#include "cli/problems/package.h"

/* Fills in the object from the one program under this folder, whose name ends in "/". */
int validator_read(const struct package *package, struct api *api, const char *folder, cJSON *program,
                   struct error *err);
