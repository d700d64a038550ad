/* The OCI configuration of one container. Of the worker's request, only numbers go into it. */
#pragma once

#include "launcher/state.h"

/* Where in the bundle a layer of packages has been mounted, from the bundle's path and an enum layer_mount. */
#define BUNDLE_LAYER_FORMAT "%s/layer-%u"

int bundle_write(const struct state *state, const struct launch *launch, const struct launch_request *request,
                 const char *bundle, struct error *err);
