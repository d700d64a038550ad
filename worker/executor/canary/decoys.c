#include "executor/canary/decoys.h"

#include <netinet/in.h>

int decoys_open(struct decoys *decoys, const struct host *host, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/" LAUNCH_RECORDS "/%s/" LAUNCH_DECOY, host->config->run_dir, host->worker_id);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;

    /* Nothing is ever accepted: the kernel's handshake is all that a probe looks for. */
    *decoys = (struct decoys){socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), cJSON_CreateObject()};
    if (decoys->listener < 0 || bind(decoys->listener, (struct sockaddr *)&address, size) < 0 ||
        listen(decoys->listener, 128) < 0 || getsockname(decoys->listener, (struct sockaddr *)&address, &size) < 0)
        return error_errno(err, "could not open the canary's listener on loopback");
    json_add_integer(decoys->description, "port", ntohs(address.sin_port));
    cJSON_AddStringToObject(decoys->description, "secret", path);
    cJSON_AddBoolToObject(decoys->description, "gvisor", host->gvisor);
    cJSON_AddBoolToObject(decoys->description, "docker", host->kind == RUNTIME_DOCKER);
    return 0;
}

void decoys_close(struct decoys *decoys)
{
    mem_close(&decoys->listener);
    json_release(&decoys->description);
}
