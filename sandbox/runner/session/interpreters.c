#include "interpreters.h"

#include "../child.h"
#include "../wire.h"
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define CELL "/build/cell"

static struct interpreter interpreters[SESSION_INTERPRETERS];
static bool has_new_loss; /* since the last cell ended */

struct interpreter *interpreters_start(uint32_t number, char *command, size_t length)
{
    struct interpreter *interpreter;
    int pair[2], nothing;
    pid_t pid;

    if (number >= SESSION_INTERPRETERS)
        wire_out_of_turn();
    interpreter = &interpreters[number];
    if (interpreter->pid > 0)
        return interpreter;
    nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        wire_fault("make an interpreter's socket");
    pid = child_spawn(command, length, (int[]){nothing, output_writer(0), output_writer(1), pair[1]});
    close(nothing);
    close(pair[1]);
    if (pid < 0) {
        close(pair[0]);
        return NULL;
    }
    interpreter->pid = pid;
    interpreter->socket = pair[0];
    return interpreter;
}

void interpreters_receive_cell(size_t length)
{
    int fd;

    unlink(CELL);
    fd = open(CELL, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || wire_copy(fd, length) < 0)
        wire_fault("write a cell");
    close(fd);
}

/* If the interpreter has died, its wait status says so. */
void interpreter_evaluate(struct interpreter *interpreter)
{
    send(interpreter->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int interpreter_read(struct interpreter *interpreter, int *code)
{
    unsigned char message[2];
    ssize_t got = recv(interpreter->socket, message, sizeof message, MSG_DONTWAIT);

    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        close(interpreter->socket);
        interpreter->socket = -1;
    }
    if (got != sizeof message)
        return 0;
    interpreter->has_variables = true;
    *code = message[1];
    return message[0];
}

void interpreters_note_exit(pid_t pid)
{
    for (struct interpreter *interpreter = interpreters; interpreter < interpreters + SESSION_INTERPRETERS;
         interpreter++) {
        if (interpreter->pid != pid)
            continue;
        if (interpreter->socket >= 0)
            close(interpreter->socket);
        has_new_loss = has_new_loss || interpreter->has_variables;
        *interpreter = (struct interpreter){
            .socket = -1, .has_lost_variables = interpreter->has_lost_variables || interpreter->has_variables};
    }
}

bool interpreters_take_loss(struct interpreter *own)
{
    bool is_lost = has_new_loss || (own && own->has_lost_variables);

    has_new_loss = false;
    if (own)
        own->has_lost_variables = false;
    return is_lost;
}
