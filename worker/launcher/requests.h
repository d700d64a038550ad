/* The worker's requests. Any number in one may be chosen by an attacker. */
#pragma once

#include "launcher/state.h"

struct answer {
    struct launch_reply reply;
    int fds[LAUNCH_MOST_FDS]; /* the caller sends them and closes them */
    size_t fd_count;
};

/* Checks the request, and carries it out. Returns whether it is of a kind that is answered. */
bool requests_answer(struct state *state, const struct launch_request *request, struct answer *answer);

/* Puts the error, if it is not NULL, in the reply. */
void requests_describe(const struct error *err, struct launch_reply *reply);
