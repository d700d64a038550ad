/* Finds the hosts from which a registry serves a package's files, by asking it as its installer would. */
#pragma once

#include "cli/command.h"

struct registry_survey {
    const struct call *call;
    const char *manager, *url;
    struct strings hosts; /* each HOST:PORT that may be reached; starts with those that are configured */
    size_t packages_found;
};

/* Fails unless it is an http or https URL that can be stored in the configuration file. */
int registry_survey_check_url(const char *url, struct error *err);

/*
 * Adds to the hosts those that the package's page links or redirects to. The user is asked about each new one before it
 * is contacted. A package that the registry lacks is no error.
 */
int registry_survey_package(struct registry_survey *survey, const char *name, struct error *err);
