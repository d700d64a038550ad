/* libpq's connection options, as a JSON object of strings under libpq's own keywords, and as URLs. */
#pragma once

#include "common/json.h"

/* The options that a URL or a connection string gives, without empty ones. NULL if libpq cannot read it. */
cJSON *conninfo_parse(const char *url, struct error *err);

/* Replaces an option. A value that is NULL or empty removes it. */
void conninfo_set(cJSON *options, const char *keyword, const char *value);

/* Whether the option is there, with this value. */
bool conninfo_is(const cJSON *options, const char *keyword, const char *value);

bool conninfo_has_several_hosts(const cJSON *options);

/* Appends "HOST:PORT,HOST:PORT". False, having appended nothing, unless each host is a name or an IP address. */
bool conninfo_add_hosts(struct buf *url, const cJSON *options);

/* Appends "?name=value", or "&name=value" if the URL has a query already. */
void conninfo_add_parameter(struct buf *url, const char *name, const char *value);

/* postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, on one line. The caller frees it. */
char *conninfo_url(const cJSON *options);

/* The file of certificate authorities that sslrootcert=system stands for. */
const char *conninfo_system_authorities(void);
