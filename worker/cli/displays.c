#include "cli/displays.h"

#include "common/crypto.h"
#include "common/files.h"
#include "common/text.h"

#include <fcntl.h>
#include <string.h>

static int decode(const cJSON *form, struct buf *data, struct error *err)
{
    if (json_string(form, "media_type") && crypto_unbase64_into(span_of(json_string(form, "data")), data))
        return 0;
    return error_set(err, "the server sent a malformed display");
}

int displays_print(struct api *api, const char *run_id, bool with_text, struct error *err)
{
    AUTO_JSON *displays = api_call(api, API_GET(NULL), err, "/v1/runs/%s/displays", run_id);
    const cJSON *form;
    int images = 0;

    cJSON_ArrayForEach (form, displays) {
        struct span media_type = span_of(json_string(form, "media_type"));
        AUTO_BUF text = {0};

        images += span_starts(media_type, "image/");
        if (!with_text || !span_is(media_type, "text/plain"))
            continue;
        if (decode(form, &text, err) < 0)
            return -1;
        text_show_span(stdout, buf_span(&text), SHOW_OUTPUT);
        putchar('\n');
    }
    fflush(stdout);
    if (images > 0)
        fprintf(stderr, "runmoat: it showed %d image%s. To save %s: runmoat displays %s --save FOLDER\n", images,
                images == 1 ? "" : "s", images == 1 ? "it" : "them", run_id);
    return displays ? 0 : -1;
}

/* A program chooses its media types, so one that is not known gets an extension that nothing would run. */
static const char *extension_of(const char *media_type)
{
    static const char *const known[][2] = {
        {"text/plain", "txt"},  {"text/html", "html"},        {"text/markdown", "md"},   {"text/latex", "tex"},
        {"image/png", "png"},   {"image/jpeg", "jpg"},        {"image/gif", "gif"},      {"image/svg+xml", "svg"},
        {"image/webp", "webp"}, {"application/json", "json"}, {"application/pdf", "pdf"}};

    for (size_t i = 0; i < COUNT(known); i++)
        if (strcmp(media_type, known[i][0]) == 0)
            return known[i][1];
    return NULL;
}

int displays_save(const cJSON *displays, const char *folder, struct error *err)
{
    const cJSON *form;
    int unknown = 0;

    if (folder_make(folder, 0755, err) < 0)
        return -1;
    cJSON_ArrayForEach (form, displays) {
        int number = (int)json_integer(form, "number", 0);
        AUTO_FREE char *path = NULL;
        AUTO_CLOSE int fd = -1;
        AUTO_BUF data = {0};
        const char *extension;

        if (decode(form, &data, err) < 0)
            return -1;
        extension = extension_of(json_string(form, "media_type"));
        path = extension ? mem_printf("%s/%d.%s", folder, number, extension)
                         : mem_printf("%s/%d-%d.bin", folder, number, ++unknown);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (fd < 0 || file_write_fd(fd, buf_span(&data)) < 0)
            return error_errno(err, "could not make %s", path);
        text_show(stdout, path, SHOW_ONE_LINE);
        putchar('\n');
    }
    return 0;
}
