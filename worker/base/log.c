#include "base/log.h"

#include "base/json.h"
#include "base/text.h"

#include <stdarg.h>
#include <time.h>

static void write_line(const char *level, const char *message, const char *hint)
{
    AUTO_JSON *line = cJSON_CreateObject();
    AUTO_FREE char *text = NULL;
    AUTO_BUF repaired = {0};
    time_t now = time(NULL);
    char stamp[32];
    struct tm utc;

    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    text_repair(&repaired, span_of(message), true);
    cJSON_AddStringToObject(line, "time", stamp);
    cJSON_AddStringToObject(line, "level", level);
    cJSON_AddStringToObject(line, "message", repaired.data);
    if (hint[0])
        cJSON_AddStringToObject(line, "hint", hint);
    text = json_print(line);
    fprintf(stderr, "%s\n", text);
}

void log_info(const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_line("info", message, "");
}

void log_error(const struct error *err)
{
    write_line("error", err->message, err->hint);
}
