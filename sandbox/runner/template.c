#include "template.h"

#include "fork_protocol.h"
#include "identity.h"
#include "wire.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_ "

void template_start(int socket)
{
    char name[TEMPLATE_NAME_SIZE] = "", path[TEMPLATE_NAME_SIZE + 40], *argv[TEMPLATE_NAME_SIZE] = {0};
    struct frame_header frame;
    struct rlimit stack;
    size_t count = 0;

    wire_read(&frame, sizeof frame);
    if (frame.type == FRAME_TEMPLATE && frame.length < sizeof name)
        wire_read(name, frame.length);
    errno = EPROTO;
    if (!name[0] || name[strspn(name, PLAIN_LETTERS)])
        wire_fault("understand a template's name");
    for (char *rest = name; rest;)
        argv[count++] = strsep(&rest, " ");
    snprintf(path, sizeof path, "/opt/runmoat/languages/%s/template", argv[0]);

    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = stack.rlim_max < TEMPLATE_STACK_BYTES ? stack.rlim_max : TEMPLATE_STACK_BYTES;
    signal(SIGXFSZ, SIG_IGN); /* as every program has it */
    identity_drop_all_capabilities();
    if (setrlimit(RLIMIT_STACK, &stack) == 0 && dup2(socket, STDIN_FILENO) == STDIN_FILENO) {
        closefrom(STDERR_FILENO + 1);
        execve(path, argv, (char *[]){COMMON_ENVIRONMENT, NULL});
    }
    wire_fault("start a template");
}
