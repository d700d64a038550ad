/*
 * Decides from a tar's table of contents whether root may unpack it as an image. The table comes from the tar
 * program that will unpack it, since a second parser might read a header differently.
 */
#pragma once

#include "common/error.h"

#define IMAGE_MAX_GIB 16
#define IMAGE_MAX_BYTES ((long long)IMAGE_MAX_GIB << 30)

/* fd is a file, which may be compressed. */
int members_check(int fd, struct error *err);

/* Each fills the error, and returns -1. */
int members_too_large(struct error *err);
int members_not_an_image(struct error *err);

/* tar detects compression only in a file that it opens by name. */
#define TAR_FROM_STDIN "--file=/proc/self/fd/0"
