/* An image's folder as a tar. GNU tar writes it, because an image's digest is that of GNU tar's exact bytes. */
#pragma once

#include "cli/images/child.h"
#include "common/crypto.h"

/* Starts a tar of what one root holds, to be read from the child. */
int tar_start_root(struct child *tar, const char *folder, const char *root, struct error *err);

/* Writes both roots to fd. name is for messages. */
int tar_write(const char *folder, int fd, const char *name, struct error *err);

/* The digest that scripts/build-image.sh gives these roots. */
int tar_digest(const char *folder, char hex[SHA256_HEX_SIZE], struct error *err);
