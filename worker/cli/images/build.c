#include "cli/images/build.h"

#include "cli/images/child.h"
#include "common/text.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "scripts/build-image.sh"

/* Adds the script and its first argument. */
static int find_script(struct strings *argv, struct error *err)
{
    AUTO_FREE char *path = process_installed_path("share/runmoat/" SCRIPT);
    char *script = realpath(path, NULL);

    if (script) {
        strings_adopt(argv, script);
        strings_adopt(argv, process_installed_path("share/runmoat/runner"));
        return 0;
    }
    error_errno(err, "could not find %s", path);
    return error_hint(err, "Run build/runmoat in a checkout, after \"make\". For PREFIX/bin/runmoat, put scripts/, "
                           "sandbox/ and runner in PREFIX/share/runmoat.");
}

/* The script reads variables, and not the configuration file. */
static void pass_setting(const char *variable, const char *value)
{
    if (value)
        setenv(variable, value, 1);
}

int build_image(const struct config *config, const struct strings *options, char hex[SHA256_HEX_SIZE],
                struct error *err)
{
    AUTO_STRINGS argv = {0};
    AUTO_BUF folder = {0};

    if (find_script(&argv, err) < 0)
        return -1;
    for (size_t i = 0; i < options->count; i++)
        strings_add(&argv, options->items[i]);
    pass_setting("RUNMOAT_IMAGE_DIR", config->image_dir);
    pass_setting("RUNMOAT_PIP_REGISTRY", config->pip_registry);
    pass_setting("RUNMOAT_NPM_REGISTRY", config->npm_registry);
    pass_setting("RUNMOAT_REGISTRY_CA_FILE", config->registry_ca_file);
    if (child_run((const char *const *)argv.items, STDERR_INHERITED, &folder, err) < 0)
        return error_set(err, "no image was built");
    text_copy(hex, SHA256_HEX_SIZE, basename(folder.data));
    return store_is_image(hex) ? 0 : error_set(err, SCRIPT " did not print an image's folder");
}
