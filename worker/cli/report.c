#include "cli/report.h"

#include "base/text.h"
#include "cli/render.h"

static const char AS_JSON[] =
    "select (to_jsonb(r) - 'stdout_raw' - 'stderr_raw' || jsonb_build_object("
    "    'changes', (select coalesce(jsonb_agg(to_jsonb(c) - 'before' - 'after'), '[]') from runmoat.changes($1) as c)"
    "    , 'diagnostics', (select coalesce(jsonb_agg(d), '[]') from runmoat.diagnostics($1) as d)))::text"
    "  from runmoat.runs as r where r.id = $1";

static const char FIELDS[] =
    "select to_json(r)::text from ("
    "    select id, status, reason, language, principal, nullif(labels, '{}') as labels, idempotency_key, exit_code,"
    "           signal, passed, wall_ms, cpu_ms, peak_memory_bytes, queued_at::timestamptz(0)::text,"
    "           finished_at::timestamptz(0)::text"
    "      from runmoat.runs where id = $1) as r";

static const char SECTIONS[] =
    "select json_build_object('policy', runmoat.explain_policy($1), 'source', source, 'stdout', stdout,"
    "                         'stderr', stderr, 'diagnostics', ("
    "    select string_agg(concat_ws(': ', file || coalesce(':' || line, ''), tool || ' ' || kind, message), e'\\n')"
    "      from runmoat.diagnostics($1)), 'changes', ("
    "    select string_agg(concat_ws('  ', rpad(change, 8), path, reason), e'\\n') from runmoat.changes($1)))::text"
    "  from runmoat.runs where id = $1";

int report_run_json(PGconn *db, const char *run_id, struct error *err)
{
    return render_query(db, AS_JSON, DB_ARGS(DB_TEXT(run_id)), err);
}

int report_run(PGconn *db, const char *run_id, struct error *err)
{
    AUTO_JSON *fields = db_json(db, FIELDS, DB_ARGS(DB_TEXT(run_id)), err);
    AUTO_JSON *sections = fields ? db_json(db, SECTIONS, DB_ARGS(DB_TEXT(run_id)), err) : NULL;
    const cJSON *section;

    if (!sections)
        return -1;
    render_fields(fields);
    cJSON_ArrayForEach (section, sections) {
        struct span rest = span_of(cJSON_GetStringValue(section));

        if (rest.length > 0)
            printf("\n%s:\n", section->string);
        for (struct span line; span_next_line(&rest, &line); putchar('\n')) {
            fputs("  ", stdout);
            line.length -= span_ends(line, "\r");
            text_show_span(stdout, line, SHOW_LINES);
        }
    }
    return 0;
}
