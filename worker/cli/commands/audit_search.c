#include "cli/api.h"
#include "cli/render.h"

#include <stdlib.h>

#define PAGE "1000"

#define SEARCH                                                                                                         \
    " from runmoat.search_audit(since => $1, until => $2, principal => $3, credential => $4, client => $5,"            \
    "     worker => $6, image => $7, package => $8, source_sha256 => $9, run => $10, after => $11, max_rows => $12) "  \
    "as e"

static PGresult *find(PGconn *db, const struct call *call, const char *sql, const char *after, const char *limit,
                      struct error *err)
{
    AUTO_FREE char *run_id =
        call_flag(call, "run") ? api_find_run(&(struct api){call, LOGIN_ADMIN, db}, call_flag(call, "run"), err) : NULL;

    if (call_flag(call, "run") && !run_id)
        return NULL;
#define FLAG(name) DB_TEXT(call_flag(call, name))
    return db_query(db, sql,
                    DB_ARGS(FLAG("since"), FLAG("until"), FLAG("principal"), FLAG("credential"), FLAG("client"),
                            FLAG("worker"), FLAG("image"), FLAG("package"), FLAG("source-sha256"), DB_TEXT(run_id),
                            DB_TEXT(after), DB_TEXT(limit)),
                    err);
#undef FLAG
}

static int search(const struct call *call, struct error *err)
{
    static const char as_json[] = "select coalesce(json_agg(e), '[]')::text" SEARCH;
    static const char as_table[] =
        "select coalesce(json_agg(json_build_object('cursor', cursor, 'at', at::timestamptz(0)::text,"
        "    'run', left(run_id::text, 8), 'kind', kind, 'by', coalesce(detail ->> 'login', actor),"
        "    'status', detail -> 'status')), '[]')::text" SEARCH;
    const char *limit = call_flag(call, "limit") ? call_flag(call, "limit") : PAGE;
    AUTO_DB *db = session_open(call, LOGIN_ADMIN, err);
    AUTO_ROWS *rows =
        db ? find(db, call, call_flag(call, "json") ? as_json : as_table, call_flag(call, "after"), limit, err) : NULL;
    AUTO_JSON *events = rows ? json_parse_exact(PQgetvalue(rows, 0, 0), err) : NULL;

    if (!events)
        return -1;
    if (call_flag(call, "json"))
        render_json(events);
    else
        render_table(events);
    if (cJSON_GetArraySize(events) == strtol(limit, NULL, 10))
        fputs("runmoat: there may be more; go on with --after and the last cursor\n", stderr);
    else if (!events->child && !call_flag(call, "json"))
        fputs("No event matches.\n", stderr);
    return 0;
}

static int export(const struct call *call, struct error *err)
{
    AUTO_FREE char *cursor = mem_string(call_flag(call, "after") ? call_flag(call, "after") : "-1");
    AUTO_DB *db = session_open(call, LOGIN_ADMIN, err);

    for (;;) {
        AUTO_ROWS *rows =
            db ? find(db, call, "select to_json(e)::text, cursor::text" SEARCH, cursor, "10000", err) : NULL;

        if (!rows || PQntuples(rows) == 0 || ferror(stdout))
            return rows ? 0 : -1;
        for (int row = 0; row < PQntuples(rows); row++)
            render_json_text(PQgetvalue(rows, row, 0));
        free(cursor);
        cursor = mem_string(PQgetvalue(rows, PQntuples(rows) - 1, 1));
    }
}

/* Export takes all but the first two. */
static const struct flag flags[] = {
    {"limit", "N", "how many to show; " PAGE " by default", 'n'},
    JSON_FLAG,
    {"after", "CURSOR", "only sealed events after this cursor", 0},
    {"since", "TIME", "from this time on", 0},
    {"until", "TIME", "before this time", 0},
    {"run", "RUN", "of this run", 0},
    {"principal", "NAME", "of this principal, by name or id", 0},
    {"credential", "LOGIN", "made with this login", 0},
    {"client", "ADDRESS", "made from this address or network", 0},
    {"worker", "ID", "of runs that this worker touched", 0},
    {"image", "DIGEST", "of runs in this image", 0},
    {"package", "NAME", "of runs with this package or dependency, as NAME or NAME==VERSION", 0},
    {"source-sha256", "HEX", "of runs of the source with this SHA-256", 0},
    {0},
};

const struct command command_audit_search = {
    .name = "audit search",
    .operands = "",
    .summary = "Find audit events, oldest first",
    .flags = flags,
    .run = search,
};

const struct command command_audit_export = {
    .name = "audit export",
    .operands = "",
    .summary = "Print sealed audit events as JSON Lines",
    .details = "Each line has a cursor. Pass the last one as --after next time, and no event is missed or repeated.",
    .flags = flags + 2,
    .run = export,
};
