#include "output.h"

#include "../identity.h"
#include "../wire.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int pipes[OUTPUT_STREAMS][2];

static const int *pipe_of(int stream)
{
    static bool are_made;

    if (are_made)
        return pipes[stream];
    /* The program can open /dev/stdout only if the pipe is its own. */
    identity_create_as_program(true);
    for (int i = 0; i < OUTPUT_STREAMS; i++)
        if (pipe2(pipes[i], O_CLOEXEC) < 0 || fcntl(pipes[i][0], F_SETFL, O_NONBLOCK) < 0)
            wire_fault("make pipes");
    identity_create_as_program(false);
    are_made = true;
    return pipes[stream];
}

int output_writer(int stream)
{
    return pipe_of(stream)[1];
}

int output_reader(int stream)
{
    return pipe_of(stream)[0];
}

void output_send(void)
{
    static char block[FRAME_MAX_BYTES];

    for (int stream = 0; stream < OUTPUT_STREAMS; stream++) {
        int waiting = 0;
        ssize_t got;

        ioctl(output_reader(stream), FIONREAD, &waiting);
        for (; waiting > 0 && (got = read(output_reader(stream), block, sizeof block)) > 0; waiting -= (int)got)
            wire_send(stream == 0 ? FRAME_STDOUT : FRAME_STDERR, block, (size_t)got, NULL, 0);
    }
}
