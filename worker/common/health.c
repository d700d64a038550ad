#include "common/health.h"

#include "common/files.h"
#include "common/json.h"
#include "common/log.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* Any local user may ask, so asking must not keep the process from its work. */
#define MOST_AT_ONCE 16

static int listener = -1;
static char ready_detail[1024];

int health_ready(const char *name, const char *detail)
{
    const char *variable = getenv(HEALTH_VARIABLE), *ready_file = getenv(READY_FILE_VARIABLE);
    struct error err;
    int64_t fd;

    log_info("%s is ready: %s", name, detail);
    text_copy(ready_detail, sizeof ready_detail, detail);
    if (ready_file && file_write(ready_file, span_of(detail), &err) < 0)
        log_error(&err);
    if (variable && text_number(variable, 3, INT16_MAX, &fd) && fcntl((int)fd, F_SETFD, FD_CLOEXEC) == 0 &&
        fcntl((int)fd, F_SETFL, O_NONBLOCK) == 0)
        listener = (int)fd;
    return listener;
}

static void send_answer(int client, const char *why_unhealthy)
{
    AUTO_JSON *answer = cJSON_CreateObject();
    AUTO_FREE char *text = NULL;

    json_add_text(answer, "detail", ready_detail);
    json_add_text(answer, "problem", why_unhealthy);
    text = json_print(answer);
    send(client, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void health_answer(const char *why_unhealthy)
{
    for (int i = 0; listener >= 0 && i < MOST_AT_ONCE; i++) {
        AUTO_CLOSE int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

        if (client < 0)
            return;
        send_answer(client, why_unhealthy);
    }
}
