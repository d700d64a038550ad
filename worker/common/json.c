#include "common/json.h"

#include <string.h>

#define MOST_EXACT_DIGITS 15
#define EXACT_INTEGER_LIMIT 0x1p53 /* a double holds every integer below this */
#define NUMBER_CHARACTERS "0123456789+-.eE"
/* Begins a string that stands in for a number. No UTF-8 has this byte. */
#define NUMBER_MARK '\xff'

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

    /* Refuse an escaped NUL: cJSON would end the string at it, and so see another value than other parsers do. */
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

/* The length of the string, the number or the other single byte at the front. */
static size_t token_length(const char *text)
{
    size_t length = 1;

    if (strchr("-0123456789", text[0]))
        return strspn(text, NUMBER_CHARACTERS);
    if (text[0] != '"')
        return 1;
    while (text[length] && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == '"');
}

static bool needs_exact_form(const char *token, size_t length)
{
    size_t sign = token[0] == '-', digits = strspn(token + sign, "0123456789");

    return digits > 0 && (digits > MOST_EXACT_DIGITS || sign + digits < length);
}

static void unmark_numbers(cJSON *json)
{
    char *text = cJSON_GetStringValue(json);

    if (text && text[0] == NUMBER_MARK && text[1] && !text[1 + strspn(text + 1, NUMBER_CHARACTERS)]) {
        memmove(text, text + 1, strlen(text));
        json->type = cJSON_Raw;
    }
    for (cJSON *item = json ? json->child : NULL; item; item = item->next)
        unmark_numbers(item);
}

cJSON *json_parse_exact(const char *text, struct error *err)
{
    AUTO_BUF marked = {0};
    cJSON *json;

    for (size_t length; *text; text += length) {
        length = token_length(text);
        if (needs_exact_form(text, length))
            buf_printf(&marked, "\"%c%.*s\"", NUMBER_MARK, (int)length, text);
        else
            buf_append(&marked, text, length);
    }
    json = json_parse(buf_span(&marked).data, err);
    unmark_numbers(json);
    return json;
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

    if (!item || !cJSON_IsNumber(item) ||
        !(item->valuedouble > -EXACT_INTEGER_LIMIT && item->valuedouble < EXACT_INTEGER_LIMIT))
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
