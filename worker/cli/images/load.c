#include "cli/images/load.h"

#include "cli/images/tar.h"

int load_root(const struct docker *docker, const struct held_image *image, const char *root, const char *reference,
              struct error *err)
{
    AUTO_FREE char *path = mem_printf("/images/%s", reference);
    AUTO_FREE char *description = mem_printf("%s/json", path);
    int status = docker_call(docker, "GET", description, NULL, NULL, err);
    struct error ignored;
    struct child tar;

    if (status != 404)
        return status == 200 ? 0 : -1;
    if (tar_start_root(&tar, image->folder, root, err) < 0)
        return -1;
    if (docker_import(docker, reference, tar.output, err) < 0) {
        child_stop(&tar);
        return -1;
    }
    if (child_finish(&tar, err) == 0)
        return 1;
    /* Docker accepts a truncated tar. Delete the partial image, or the next load would find it and do nothing. */
    docker_call(docker, "DELETE", path, NULL, NULL, &ignored);
    return -1;
}
