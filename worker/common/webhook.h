/* Tells the operator's webhook_url that something is wrong. */
#pragma once

#include "common/config.h"

/*
 * POSTs {event, text, detail}, trying three times. "text" is what chat services show. Does nothing if no URL is set.
 * It blocks. The error never quotes the URL, which is often a secret.
 */
int webhook_send(const struct config *config, const char *event, const char *text, const cJSON *detail,
                 struct error *err);
