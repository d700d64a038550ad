#include "executor/engine/host_ids.h"

#include <fcntl.h>
#include <unistd.h>

#define BLOCK (2 * HOST_ID_PAIRS)
#define MOST_WORKERS 256

int host_ids_open(struct host_ids *ids, const struct config *config, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/host-ids.lock", config->run_dir);

    ids->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ids->lock < 0)
        return error_errno(err, "could not open %s", path);
    /* Id N is reserved by locking byte N of the file, so workers never overlap even if their first_host_id differs. */
    for (int64_t block = 0; block < MOST_WORKERS; block++) {
        struct flock range = {
            .l_type = F_WRLCK, .l_start = config->first_host_id + block * (int64_t)BLOCK, .l_len = (off_t)BLOCK};

        if (fcntl(ids->lock, F_OFD_SETLK, &range) == 0) {
            ids->first = (uid_t)range.l_start;
            return 0;
        }
    }
    return error_errno(err, "could not reserve host user ids in %s", path);
}

uid_t host_ids_take(struct host_ids *ids)
{
    /* In rotation, so that an id is reused as late as can be. */
    for (int tried = 0; tried < HOST_ID_PAIRS; tried++) {
        int pair = ids->next;

        ids->next = (pair + 1) % HOST_ID_PAIRS;
        if (!ids->taken[pair]) {
            ids->taken[pair] = true;
            return ids->first + 2 * (uid_t)pair;
        }
    }
    return 0;
}

void host_ids_return(struct host_ids *ids, uid_t id)
{
    ids->taken[(id - ids->first) / 2] = false;
}
