/* Docker's Engine API, on its Unix socket. Every call blocks, and may be made from any thread. */
#pragma once

#include "common/json.h"

/* An image's two roots are loaded under these names, tagged with the hex of its digest. */
#define DOCKER_ROOTFS "runmoat-sandbox"
#define DOCKER_INSTALLER "runmoat-installer"

struct docker {
    char socket[108];
    char api[16];     /* the version agreed on, as a path: "/v1.44" */
    char version[32]; /* Docker's own */
};

/* Agrees on a version of the API. There is nothing to free. */
int docker_open(struct docker *docker, const char *socket, struct error *err);

/*
 * Returns the status, and fills the error with Docker's message if that is 400 or more; or returns -1. body and
 * answer may be NULL. The caller frees *answer, which is NULL unless the reply was JSON.
 */
int docker_call(const struct docker *docker, const char *method, const char *path, const cJSON *body, cJSON **answer,
                struct error *err);

/* Makes an image, named as "NAME:TAG", of the tar that fd gives. */
int docker_import(const struct docker *docker, const char *reference, int fd, struct error *err);

/* Returns a connection to the standard streams of a container that has not been started, or -1. */
int docker_attach(const struct docker *docker, const char *container, struct error *err);

/* Kills and removes a container, and returns once it is gone. It is no error if it already was. */
int docker_remove(const struct docker *docker, const char *container, struct error *err);
