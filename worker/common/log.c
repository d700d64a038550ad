#include "common/log.h"

#include "common/json.h"
#include "common/text.h"

#include <stdarg.h>
#include <time.h>

static const char *process_name, *process_id;

void log_identify(const char *process, const char *id)
{
    process_name = process;
    process_id = id;
}

static void add_field(cJSON *line, const char *name, const char *value)
{
    AUTO_BUF repaired = {0};

    if (!value || !value[0])
        return;
    text_repair(&repaired, span_of(value), true);
    cJSON_AddStringToObject(line, name, repaired.data);
}

static void write_line(const char *level, const char *message, const char *hint, const char *run_id,
                       const char *attempt_id)
{
    AUTO_JSON *line = cJSON_CreateObject();
    AUTO_FREE char *text = NULL;
    time_t now = time(NULL);
    char stamp[32];
    struct tm utc;

    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    add_field(line, "time", stamp);
    add_field(line, "level", level);
    add_field(line, "process", process_name);
    add_field(line, "id", process_id);
    add_field(line, "run_id", run_id);
    add_field(line, "attempt_id", attempt_id);
    add_field(line, "message", message);
    add_field(line, "hint", hint);
    text = json_print(line);
    fprintf(stderr, "%s\n", text);
}

static void PRINTF(3, 0) write_info(const char *run_id, const char *attempt_id, const char *format, va_list arguments)
{
    char message[1024];

    vsnprintf(message, sizeof message, format, arguments);
    write_line("info", message, NULL, run_id, attempt_id);
}

void log_attempt(const char *run_id, const char *attempt_id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_info(run_id, attempt_id, format, arguments);
    va_end(arguments);
}

void log_info(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_info(NULL, NULL, format, arguments);
    va_end(arguments);
}

void log_error(const struct error *err)
{
    write_line("error", err->message, err->hint, NULL, NULL);
}

void log_print_error(const struct error *err)
{
    fflush(stdout);
    fputs("runmoat: ", stderr);
    text_show(stderr, err->message, SHOW_LINES);
    if (err->hint[0]) {
        fputs("\nhint: ", stderr);
        text_show(stderr, err->hint, SHOW_LINES);
    }
    fputc('\n', stderr);
}
