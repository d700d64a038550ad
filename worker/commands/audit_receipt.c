#include "audit/receipt.h"
#include "base/clock.h"
#include "base/files.h"
#include "cli/keys.h"
#include "cli/render.h"
#include "cli/session.h"

#define SEAL_WAIT_MS 10000

static int print_receipt(PGconn *db, const struct call *call, const char *run_id, struct error *err)
{
    AUTO_FREE char *status = db_text(db, "select status from runmoat.runs where id = $1 and finished_at is null",
                                     DB_ARGS(DB_TEXT(run_id)), err);

    if (!status || status[0])
        return status ? error_set(err, "the run is still %s, and has no receipt until it ends", status) : -1;
    for (int64_t deadline = clock_ms() + SEAL_WAIT_MS; clock_ms() < deadline; clock_sleep_ms(100)) {
        AUTO_JSON *receipt = db_json(db, "select runmoat.receipt($1)::text", DB_ARGS(DB_TEXT(run_id)), err);

        if (!receipt)
            return -1;
        if (!cJSON_IsNull(receipt)) {
            render_json(receipt);
            return 0;
        }
    }
    error_set(err, "the run's events have not been sealed");
    return error_hint(err, "\"runmoat status\" shows whether a notary is running, and what is in its way.");
}

static int receipt(const struct call *call, struct error *err)
{
    return session_with_run(call, print_receipt, err);
}

static const struct flag receipt_flags[] = {JSON_FLAG, {0}};

const struct command command_audit_receipt = {
    .name = "audit receipt",
    .operands = "RUN",
    .summary = "Print a JSON document that proves what a run was",
    .flags = receipt_flags,
    .fewest = 1,
    .most = 1,
    .run = receipt,
};

static int check(const struct call *call, struct error *err)
{
    const char *path = call->operands.items[0], *source_path = call_flag(call, "source");
    struct keyring keyring = {0};
    AUTO_JSON *document = NULL;
    AUTO_JSON *summary = NULL;
    AUTO_BUF source = {0};
    AUTO_BUF text = {0};

    if (keys_read(call, &keyring, err) < 0 || file_read_text(path, 16 << 20, &text, err) < 0 ||
        (source_path && file_read(source_path, 32 << 20, &source, err) < 0))
        return -1;
    document = json_parse(text.data, err);
    summary = document ? receipt_check(document, &keyring, (struct span){source.data, source.length}, err) : NULL;
    if (!summary)
        return error_wrap(err, "the receipt does not hold");
    if (call_flag(call, "json")) {
        render_json(summary);
        return 0;
    }
    puts(source_path ? "The receipt holds, and this very source is what ran.\n" : "The receipt holds.\n");
    render_fields(summary);
    return 0;
}

static const struct flag check_flags[] = {
    KEY_FLAG, {"source", "FILE", "also check that this program is what ran", 0}, JSON_FLAG, {0}};

const struct command command_audit_check = {
    .name = "audit check",
    .operands = "FILE",
    .summary = "Check a receipt, offline",
    .flags = check_flags,
    .fewest = 1,
    .most = 1,
    .run = check,
};
