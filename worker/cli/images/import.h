#pragma once

#include "cli/images/store.h"

/* Adds the image in the tar that fd gives, unless it is there already. A failure or a signal leaves nothing. */
int import_image(const struct config *config, int fd, char hex[SHA256_HEX_SIZE], struct error *err);
