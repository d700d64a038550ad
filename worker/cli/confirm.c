#include "cli/confirm.h"

#include "common/text.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

int confirm(const struct call *call, struct error *err, const char *question_format, ...)
{
    char question[4096], answer[16] = "";
    va_list arguments;

    if (call_flag(call, "yes"))
        return 0;
    va_start(arguments, question_format);
    vsnprintf(question, sizeof question, question_format, arguments);
    va_end(arguments);
    fflush(stdout);
    text_show(stderr, question, SHOW_ONE_LINE);
    fputs(" [y/N] ", stderr);
    if (!fgets(answer, sizeof answer, stdin) || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    answer[strcspn(answer, "\r\n")] = '\0';
    if (strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0)
        return 0;
    error_set(err, "not confirmed, so nothing was changed");
    return error_hint(err, "Answer y, or pass --yes.");
}
