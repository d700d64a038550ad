/* Unpacks an untrusted tar, with libarchive. Each member is checked before it is written. */
#pragma once

#include "common/error.h"

/* fd may be a pipe, and the tar compressed. folder is an empty one, and its path has no links. */
int extract_image(int fd, const char *folder, struct error *err);

/* Adds to an error that the tar is not an image, and a hint. Returns -1. */
int extract_not_an_image(struct error *err);
