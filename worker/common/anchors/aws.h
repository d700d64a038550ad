/* AWS credentials and the region, from where AWS's own tools look, in their order. */
#pragma once

#include "common/buf.h"

struct aws_credentials {
    char *key_id, *secret;
    char *token; /* may be NULL */
};

/* Variables, a web identity, the profile's files, a container's endpoint, and the instance's metadata service. */
int aws_credentials_find(struct aws_credentials *out, struct error *err);
void aws_credentials_free(struct aws_credentials *credentials);

/* The caller frees it. */
char *aws_region(void);

/* AWS_ENDPOINT_URL_SERVICE, or AWS_ENDPOINT_URL, or NULL. */
const char *aws_endpoint(const char *service);
