/* What a Kattis problem package asks for, as a problem's keys. Whatever cannot be honoured is refused by name. */
#pragma once

#include "cli/api.h"
#include "cli/problems/package.h"

struct kattis {
    const struct package *package;
    const struct call *call; /* its --ignore flags name what is not to be refused */
    cJSON *problem;
    struct strings flags; /* for the validator, in every case */
};

bool kattis_is_package(const struct package *package);

/* Adds all but the cases to kattis->problem. The caller frees kattis->flags. */
int kattis_read_settings(struct kattis *kattis, struct api *api, struct error *err);

/* Adds to a case what its groups' files, and its own, say of it. stem is its path without ".in". */
int kattis_read_case(const struct kattis *kattis, const char *stem, cJSON *details, struct error *err);
