/* Unpacks an untrusted tar without root, in a child that has no network, and no rights on the host but to one folder.
 */
#pragma once

#include "common/error.h"

/* fd may be a pipe, and the tar compressed. folder is an empty one. Its files end up with the owners that the tar
 * names. */
int jail_extract_image(int fd, const char *folder, struct error *err);
