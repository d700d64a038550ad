#include "cli/images/build.h"

#include "cli/images/child.h"
#include "common/text.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "scripts/build-image.sh"

/* From the binary's folder: PREFIX/bin, build and build/sanitized. */
static const struct {
    const char *sources, *runner;
} places[] = {{"../share/runmoat", "../share/runmoat/runner"}, {"..", "runner"}, {"../..", "runner"}};

/* Adds the script and its first argument. */
static int find_script(struct strings *argv, struct error *err)
{
    AUTO_FREE char *self = process_self();
    const char *folder = dirname(self);

    for (size_t i = 0; i < COUNT(places); i++) {
        AUTO_FREE char *script = mem_printf("%s/%s/" SCRIPT, folder, places[i].sources);
        AUTO_FREE char *setup = mem_printf("%s/%s/sandbox/setup.sh", folder, places[i].sources);
        AUTO_FREE char *runner = mem_printf("%s/%s", folder, places[i].runner);

        if (access(script, X_OK) == 0 && access(setup, R_OK) == 0 && access(runner, X_OK) == 0) {
            strings_adopt(argv, mem_checked(realpath(script, NULL)));
            strings_add(argv, runner);
            return 0;
        }
    }
    error_set(err, "could not find " SCRIPT ", sandbox/ and the runner, for the binary in %s", folder);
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
    if (child_run((const char *const *)argv.items, -1, CHILD_HEARD, &folder, err) < 0)
        return error_set(err, "no image was built");
    text_copy(hex, SHA256_HEX_SIZE, basename(folder.data));
    return store_is_image(hex) ? 0 : error_set(err, SCRIPT " did not print an image's folder");
}
