#include "common/error.h"

#include "common/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(array, format)                                                                                     \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        vsnprintf(array, sizeof(array), format, arguments);                                                            \
        va_end(arguments);                                                                                             \
    } while (0)

static void join(struct error *err, const char *context, const char *cause)
{
    AUTO_BUF joined = {0};

    buf_printf(&joined, "%s: %s", context, cause);
    text_copy(err->message, sizeof err->message, joined.data);
}

int error_set(struct error *err, const char *format, ...)
{
    FORMAT_INTO(err->message, format);
    err->hint[0] = err->sqlstate[0] = err->code[0] = '\0';
    err->number = 0;
    return -1;
}

int error_errno(struct error *err, const char *format, ...)
{
    int number = errno;

    FORMAT_INTO(err->message, format);
    err->hint[0] = err->sqlstate[0] = err->code[0] = '\0';
    join(err, err->message, strerror(number));
    errno = err->number = number;
    return -1;
}

int error_wrap(struct error *err, const char *format, ...)
{
    char context[512];

    FORMAT_INTO(context, format);
    join(err, context, err->message);
    return -1;
}

int error_hint(struct error *err, const char *format, ...)
{
    FORMAT_INTO(err->hint, format);
    return -1;
}

void error_print(const struct error *err)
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
