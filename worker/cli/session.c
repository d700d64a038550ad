#include "cli/session.h"

#include "cli/dry_run/folder.h"
#include "cli/packages.h"
#include "cli/request.h"

char *session_language_that(struct api *api, const char *member, struct error *err)
{
    AUTO_JSON *languages = api_call(api, API_GET(NULL), err, "/v1/languages");
    const cJSON *language;

    cJSON_ArrayForEach (language, languages)
        if (cJSON_IsTrue(json_get(language, member)) && json_string(language, "name"))
            return mem_string(json_string(language, "name"));
    if (languages)
        error_set(err, "no language has %s", member);
    return NULL;
}

cJSON *session_open(struct api *api, const struct call *call, struct error *err)
{
    AUTO_FREE char *language = call_flag(call, "language") ? mem_string(call_flag(call, "language"))
                                                           : session_language_that(api, "is_default", err);
    AUTO_JSON *body = cJSON_CreateObject();

    if (!language || request_add_sandbox_options(api, body, call, err) < 0 ||
        (call_flag(call, "dir") &&
         !cJSON_AddItemToObject(body, "files", folder_read(call, (struct folder_options){0}, err))) ||
        packages_add(body, call, err) < 0)
        return NULL;
    json_add_text(body, "language", language);
    json_add_text(body, "idle_timeout", call_flag(call, "idle-timeout"));
    return api_call(api, API_POST(body), err, "/v1/sessions");
}
