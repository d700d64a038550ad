#include "cli/stack/registry_choice.h"

#include "cli/stack/registry_survey.h"
#include "cli/stack/services.h"
#include "cli/stack/settings_file.h"
#include "cli/stack/state.h"
#include "executor/engine/image.h"

#include <stdio.h>
#include <string.h>

/* A registry serves nearly all of its files from the same hosts, so a few packages show them. */
#define MOST_SURVEYED 8

static void list_configured_hosts(const struct config *config, struct strings *hosts)
{
    AUTO_FREE char *words = mem_string(config->registry_hosts ? config->registry_hosts : "");
    char *rest = words;

    for (char *word; (word = strsep(&rest, ", "));)
        if (word[0])
            strings_adopt(hosts, mem_printf("%s%s", word, strchr(word, ':') ? "" : ":443"));
}

static int survey_hosts(struct registry_survey *survey, const struct strings *names, struct error *err)
{
    list_configured_hosts(&survey->call->config, &survey->hosts);
    for (size_t i = 0; i < names->count && i < MOST_SURVEYED; i++)
        if (registry_survey_package(survey, names->items[i], err) < 0)
            return -1;
    /* With no name to ask for, it asks for the package manager itself, which most registries have. */
    if (names->count == 0 && registry_survey_package(survey, survey->manager, err) < 0)
        return -1;
    if (survey->packages_found > 0)
        return 0;
    error_set(err, "%s has no files that %s could install for %s, so nothing was changed", survey->url, survey->manager,
              names->count > 0 ? names->items[0] : survey->manager);
    return error_hint(err, "Give the URL that %s itself would be given, and name a package that is there.",
                      survey->manager);
}

static int restart_worker(struct error *err)
{
    struct config config;
    struct image image;
    int started = config_load(&config, "worker", err);

    if (started == 0 && (started = image_open(&image, &config, err)) == 0) {
        started = services_start_worker(&config, image.digest, err);
        image_close(&image);
    }
    config_free(&config);
    if (started > 0)
        puts("The worker has been restarted.");
    return started < 0 ? -1 : 0;
}

int registry_choose(const struct call *call, const char *manager, const char *url, const struct strings *names,
                    struct error *err)
{
    struct registry_survey survey = {.call = call, .manager = manager, .url = url};
    AUTO_FREE char *setting = mem_printf("%s_registry", manager);
    AUTO_CLOSE int lock = state_lock(&call->config, err);
    AUTO_BUF hosts = {0};
    bool is_good = lock >= 0 && settings_file_check(setting, err) == 0 &&
                   settings_file_check("registry_hosts", err) == 0 && survey_hosts(&survey, names, err) == 0;

    for (size_t i = 0; i < survey.hosts.count; i++)
        buf_printf(&hosts, "%s%s", i > 0 ? " " : "", survey.hosts.items[i]);
    strings_free(&survey.hosts);
    if (!is_good || settings_file_set(setting, url, err) < 0 ||
        (hosts.data && settings_file_set("registry_hosts", hosts.data, err) < 0))
        return -1;
    printf("%s has %s = %s\n", config_path(), setting, url);
    if (hosts.data)
        printf("%s has registry_hosts = %s\n", config_path(), hosts.data);
    return restart_worker(err);
}
