#include "verifier/findings.h"

#include "common/clock.h"
#include "common/crypto.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

#define PROGRESS_MS 1000
#define ROWS_PER_CLOCK_CHECK 1024

void findings_fault(struct findings *findings, struct span chain_id, int64_t number, const char *format, ...)
{
    char text[512], id[UUID_SIZE];
    AUTO_BUF repaired = {0};
    va_list arguments;
    cJSON *fault;

    if (++findings->faults > MOST_LISTED)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fault = json_append_object(findings->listed);
    if (chain_id.length == UUID_BYTES) {
        crypto_format_uuid(chain_id.data, id);
        cJSON_AddStringToObject(fault, "chain_id", id);
    }
    if (number > 0)
        json_add_integer(fault, "number", number);
    text_repair(&repaired, span_of(text), true);
    cJSON_AddStringToObject(fault, "fault", repaired.data);
}

void findings_progress(struct findings *findings, const char *what, int64_t done, int64_t total)
{
    bool terminal;

    if (done % ROWS_PER_CLOCK_CHECK != 0 || clock_ms() - findings->shown_ms < PROGRESS_MS)
        return;
    terminal = isatty(STDERR_FILENO);
    findings->shown_ms = clock_ms();
    fprintf(stderr, "%s%s: %" PRId64, terminal ? "\033[K" : "", what, done);
    if (total > 0)
        fprintf(stderr, " of about %" PRId64, total);
    fputc(terminal ? '\r' : '\n', stderr);
}
