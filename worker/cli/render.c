#include "cli/render.h"

#include "common/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define MOST_COLUMNS 16
#define COLUMN_GAP 2

static void print_json_text(const char *json)
{
    /* JSON escapes the controls below U+0020, but not DEL, nor U+0080 to U+009F: in UTF-8, 0xc2 and then the code. */
    for (const unsigned char *byte = (const unsigned char *)json; *byte; byte++) {
        if (*byte == 0x7f || (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0))
            printf("\\u%04x", *byte == 0x7f ? *byte : *++byte);
        else if (*byte != '\n')
            putchar(*byte);
    }
    putchar('\n');
}

void render_json(const cJSON *json)
{
    AUTO_FREE char *text = json_print(json);

    print_json_text(text);
}

static char *cell_text(const cJSON *value)
{
    if (cJSON_IsNull(value))
        return mem_string("");
    return cJSON_IsString(value) ? mem_string(value->valuestring) : json_print(value);
}

static void print_row(const cJSON *row, const int *widths, bool heading)
{
    int column = 0, gap = 0;

    for (const cJSON *cell = row->child; cell && column < MOST_COLUMNS; cell = cell->next, column++) {
        AUTO_FREE char *text = heading ? mem_string(cell->string) : cell_text(cell);

        for (char *letter = text; heading && *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        if (text[0]) {
            printf("%*s", gap, "");
            text_show(stdout, text, SHOW_ONE_LINE);
            gap = 0;
        }
        gap += widths[column] - text_columns(text) + COLUMN_GAP;
    }
    putchar('\n');
}

void render_table(const cJSON *rows)
{
    int widths[MOST_COLUMNS] = {0};
    const cJSON *row;

    cJSON_ArrayForEach (row, rows) {
        int column = 0;

        for (const cJSON *cell = row->child; cell && column < MOST_COLUMNS; cell = cell->next, column++) {
            AUTO_FREE char *text = cell_text(cell);

            widths[column] = MAX(widths[column], MAX(text_columns(text), text_columns(cell->string)));
        }
    }
    if (rows && rows->child)
        print_row(rows->child, widths, true);
    cJSON_ArrayForEach (row, rows)
        print_row(row, widths, false);
}

void render_fields(const cJSON *object)
{
    render_fields_to(stdout, object);
}

void render_fields_to(FILE *out, const cJSON *object)
{
    const cJSON *field;

    cJSON_ArrayForEach (field, object) {
        AUTO_FREE char *text = cell_text(field);

        if (!text[0])
            continue;
        fprintf(out, "%-19s ", field->string);
        text_show(out, text, SHOW_ONE_LINE);
        fputc('\n', out);
    }
}

static cJSON *local_time(const char *text)
{
    struct tm parts = {0};
    char shown[32];
    time_t moment;

    if (!strptime(text, "%Y-%m-%dT%H:%M:%S", &parts))
        return cJSON_CreateString(text);
    moment = timegm(&parts);
    strftime(shown, sizeof shown, "%Y-%m-%d %H:%M:%S", localtime_r(&moment, &parts));
    return cJSON_CreateString(shown);
}

cJSON *render_pick(const cJSON *object, const char *const *names)
{
    cJSON *picked = cJSON_CreateObject();

    for (; *names; names++) {
        const cJSON *value = json_get(object, *names);

        if (cJSON_IsString(value) && span_ends(span_of(*names), "_at"))
            cJSON_AddItemToObject(picked, *names, local_time(value->valuestring));
        else if (value && !(cJSON_IsObject(value) && !value->child))
            cJSON_AddItemToObject(picked, *names, cJSON_Duplicate(value, true));
    }
    return picked;
}
