/* A subcommand, and what it is called with. */
#pragma once

#include "common/config.h"

struct flag {
    const char *name;  /* NULL ends a list */
    const char *value; /* what its value is called in the help; NULL if it takes none */
    const char *help;
    char letter;
};

#define TENANT_FLAG                                                                                                    \
    {                                                                                                                  \
        "tenant", "NAME", "which of your own end users it is for", 0                                                   \
    }

#define JSON_FLAG                                                                                                      \
    {                                                                                                                  \
        "json", NULL, "print JSON, with the names of the SQL views", 0                                                 \
    }

struct call {
    char **argv; /* the whole command line, as given */
    struct config config;
    struct strings operands;
    size_t leading_operands;                /* how many of them came before "--" */
    struct strings flag_names, flag_values; /* in the order given */
    bool mistaken;                          /* an option was unknown, or lacked its value */
};

struct command {
    const char *name, *operands, *summary;
    const char *details;
    const struct flag *flags;
    int fewest, most;   /* operands; a most of -1 means any number */
    int failure_status; /* 0 means 1, and 2 for a mistake on the command line */
    bool passes_on;     /* the first option that it does not know, and all after it, are operands */
    /* If not NULL, it is called first, even when the command line has a mistake or the settings cannot be read. */
    void (*tried)(const struct call *call);
    /* Returns the exit status, or -1 with the error filled. */
    int (*run)(const struct call *call, struct error *err);
};

/*
 * Returns 0, 1 if the help was asked for and printed, or -1. words follow the command's name.
 * After a mistake, the call still has the options that could be read.
 */
int call_parse(const struct command *command, int count, char **words, struct call *call, struct error *err);
void call_free(struct call *call);

/* The flag's last value: "" for one that takes none, NULL if it was not given. */
const char *call_flag(const struct call *call, const char *name);

/* Steps through every value of a flag that may be repeated. *at starts as 0. */
const char *call_next(const struct call *call, const char *name, size_t *at);
