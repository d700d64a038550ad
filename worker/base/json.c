#include "base/json.h"

#include <string.h>

void json_release(cJSON **json)
{
    cJSON_Delete(*json);
    *json = NULL;
}

cJSON *json_parse(const char *text, struct error *err)
{
    const char *end = text;
    cJSON *json = cJSON_ParseWithOpts(text, &end, true);
    int line = 1;

    /* cJSON would end the string there, and so read less than other readers do. */
    for (const char *escape = text; json && (escape = strchr(escape, '\\')); escape += 2)
        if (strncmp(escape, "\\u0000", 6) == 0) {
            json_release(&json);
            end = escape;
        }
    if (json)
        return json;
    for (; text < end; text++)
        line += *text == '\n';
    error_set(err, "not valid JSON at line %d", line);
    return NULL;
}

cJSON *json_get(const cJSON *object, const char *name)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const char *json_string(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(json_get(object, name));
}

int64_t json_integer(const cJSON *object, const char *name, int64_t fallback)
{
    const cJSON *item = json_get(object, name);

    if (!item || !cJSON_IsNumber(item) || !(item->valuedouble > -0x1p53 && item->valuedouble < 0x1p53))
        return fallback;
    return (int64_t)item->valuedouble;
}

bool json_has_string(const cJSON *array, const char *text)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, array)
        if (cJSON_IsString(item) && strcmp(item->valuestring, text) == 0)
            return true;
    return false;
}

void json_add_integer(cJSON *object, const char *name, int64_t value)
{
    cJSON_AddNumberToObject(object, name, (double)value);
}

void json_append_string(cJSON *array, const char *text)
{
    cJSON_AddItemToArray(array, cJSON_CreateString(text));
}

cJSON *json_append_object(cJSON *array)
{
    cJSON *object = mem_checked(cJSON_CreateObject());

    cJSON_AddItemToArray(array, object);
    return object;
}

char *json_print(const cJSON *json)
{
    return mem_checked(cJSON_PrintUnformatted(json));
}

void json_strings(const cJSON *array, struct strings *list)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, array)
        if (cJSON_IsString(item))
            strings_add(list, item->valuestring);
}

bool json_has_repeats(const cJSON *json)
{
    AUTO_STRINGS names = {0};
    const cJSON *item;

    cJSON_ArrayForEach (item, json) {
        if (json_has_repeats(item))
            return true;
        if (item->string)
            strings_add(&names, item->string);
    }
    strings_sort(&names);
    for (size_t i = 1; i < names.count; i++)
        if (strcmp(names.items[i - 1], names.items[i]) == 0)
            return true;
    return false;
}

void json_add_text(cJSON *object, const char *name, const char *text)
{
    cJSON_AddItemToObject(object, name, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}
