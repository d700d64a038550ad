#include "cli/stack/ports.h"

#include "common/files.h"
#include "common/text.h"

#include <netinet/in.h>

/* Returns the port if it is free, any free one for 0, and otherwise 0. */
static int free_port(int port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof address;

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, size) < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return 0;
    return ntohs(address.sin_port);
}

static char *path_of(const struct config *config, const char *name)
{
    return mem_printf("%s/%s.port", config->state_dir, name);
}

int ports_last(const struct config *config, const char *name)
{
    AUTO_FREE char *path = path_of(config, name);
    struct error ignored;
    AUTO_FREE char *text = file_read_line(path, &ignored);
    int64_t port;

    return text && text_number(text, 1, UINT16_MAX, &port) ? (int)port : 0;
}

int ports_choose(const struct config *config, const char *name, int fixed, int usual, struct error *err)
{
    AUTO_FREE char *path = path_of(config, name);
    AUTO_FREE char *text = NULL;
    int last = ports_last(config, name), port = fixed ? fixed : free_port(last ? last : usual);

    port = port ? port : free_port(0);
    text = mem_printf("%d", port);
    return file_replace(path, span_of(text), 0644, (uid_t)-1, err) < 0 ? -1 : port;
}
