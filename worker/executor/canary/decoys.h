/* Harmless targets on the worker's host, which a confined probe must fail to reach: a loopback listener and a file. */
#pragma once

#include "executor/engine/host.h"

struct decoys {
    int listener;
    cJSON *description; /* for the probe program */
};

/* Call decoys_close whether or not it succeeds. The launcher has made the file. */
int decoys_open(struct decoys *decoys, const struct host *host, struct error *err);
void decoys_close(struct decoys *decoys);
