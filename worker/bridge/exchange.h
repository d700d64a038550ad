/* One HTTP request, from its head to its answer. These are libmicrohttpd's callbacks; owner is the bridge. */
#pragma once

#include <microhttpd.h>

enum MHD_Result exchange_handle(void *owner, struct MHD_Connection *connection, const char *path, const char *method,
                                const char *version, const char *data, size_t *length, void **context);
void exchange_completed(void *owner, struct MHD_Connection *connection, void **context,
                        enum MHD_RequestTerminationCode why);

/* The run that a request is to stream. context is the one above. */
const char *exchange_stream_of(const void *context);
