#include "displays.h"

#include "wire.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define DISPLAYS "/build/displays"

static int displays = -1;
static uint64_t limit;

void displays_open(uint64_t most_bytes)
{
    limit = most_bytes;
    if (displays >= 0 || most_bytes == 0)
        return;
    displays = open(DISPLAYS, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (displays < 0 || fchmod(displays, 0666) < 0)
        wire_fault("make the file for displays");
}

void displays_send(void)
{
    struct stat file;

    if (displays < 0 || fstat(displays, &file) < 0 || file.st_size == 0)
        return;
    unlink(DISPLAYS);
    wire_send_file(FRAME_DISPLAYS, displays, MIN((uint64_t)file.st_size, limit + 1));
    close(displays);
    displays = -1;
}
