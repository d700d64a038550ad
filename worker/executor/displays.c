#include "executor/displays.h"

#include "common/text.h"
#include "executor/batch.h"

#include <string.h>
#include <sys/param.h>

#define MOST_FORMS 16
#define MEDIA_TYPE_MAX_BYTES 127
#define HEAD_MAX_BYTES 4096

struct form {
    const char *media_type;
    struct span data;
};

bool displays_add(struct displays *displays, struct span piece, size_t limit)
{
    buf_add(&displays->bytes, piece);
    return displays->bytes.length <= limit + 1;
}

static bool is_media_type(const char *text)
{
    const char *slash = strchr(text, '/');

    return slash && slash > text && slash[1] && slash == strrchr(text, '/') && strlen(text) <= MEDIA_TYPE_MAX_BYTES &&
           strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789.+-/") == strlen(text);
}

/* head is a display's first line, which this takes apart in place. Returns how many forms it has; 0 if it is bad. */
static size_t take_forms(char *head, struct span *rest, struct form forms[MOST_FORMS])
{
    size_t count = 0;

    for (char *media_type; (media_type = strsep(&head, " ")); count++) {
        const char *size = strsep(&head, " ");
        int64_t length;

        if (count == MOST_FORMS || !is_media_type(media_type) || !size ||
            !text_number(size, 0, (int64_t)rest->length, &length))
            return 0;
        forms[count] = (struct form){media_type, {rest->data, (size_t)length}};
        *rest = (struct span){rest->data + length, rest->length - (size_t)length};
    }
    return count;
}

bool displays_report(const struct displays *displays, size_t limit, cJSON *report, struct buf *blob)
{
    struct span rest = {displays->bytes.data, MIN(displays->bytes.length, limit)}, line;
    cJSON *list = rest.length > 0 ? cJSON_AddArrayToObject(report, "displays") : NULL;

    for (int number = 1; span_next_line(&rest, &line); number++) {
        AUTO_FREE char *head = line.length <= HEAD_MAX_BYTES && text_is_plain(line) ? span_string(line) : NULL;
        struct form forms[MOST_FORMS];
        size_t count = head && number <= MOST_DISPLAYS ? take_forms(head, &rest, forms) : 0;

        if (count == 0)
            return false;
        for (size_t i = 0; i < count; i++) {
            cJSON *item = json_append_object(list);

            json_add_integer(item, "number", number);
            cJSON_AddStringToObject(item, "media_type", forms[i].media_type);
            batch_attach(blob, item, "data", forms[i].data);
        }
    }
    return displays->bytes.length <= limit;
}

void displays_free(struct displays *displays)
{
    buf_free(&displays->bytes);
}
