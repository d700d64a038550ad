#include "build.h"

#include "wire.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BINARY "/build/main"

static int report = -1;

void build_init(void)
{
    report = open("/build/report", O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (report < 0 || fchmod(report, 0666) < 0)
        wire_fault("make the report file");
}

void build_set_writable(bool writable)
{
    if (chmod("/build", writable ? 01777 : 0755) < 0)
        wire_fault("change the build folder's mode");
}

void build_receive_binary(size_t length)
{
    int fd = open(BINARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);

    if (fd < 0 || wire_copy(fd, length) < 0)
        wire_fault("write the compiled program");
    close(fd);
}

void build_send_binary(void)
{
    int fd = open(BINARY, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat file;

    if (fd < 0)
        return;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size <= ARTIFACT_MAX_BYTES)
        wire_send_file(FRAME_ARTIFACT, fd, (size_t)file.st_size);
    close(fd);
}

void build_send_report(void)
{
    struct stat file;

    if (fstat(report, &file) == 0)
        wire_send_file(FRAME_REPORT, report, file.st_size < REPORT_MAX_BYTES ? (size_t)file.st_size : REPORT_MAX_BYTES);
}
