#include "verifier/rules_check.h"

#include "common/assets.h"

#include <string.h>

#define RULES_FOLDER "functions/rules/"
#define MARK "$rule$" /* before and after a rule's query */
/* The classes of SQLSTATE for a value that is malformed, and for two rows where there can be only one. */
#define DATA_EXCEPTION "22"
#define CARDINALITY_VIOLATION "21"

/* The columns of every rule. */
enum {
    CHAIN_ID,
    NUMBER,
    FAULT
};

/* Row security could hide rows from the rules. The conditions in functions/privileges.sql are always true. */
static const char ROW_SECURITY[] =
    "select null::uuid, null::int, 'the table ' || c.relname || ' has row security that may hide rows'"
    "  from pg_class as c"
    " where $1 is null and c.relnamespace = 'runmoat_private'::regnamespace and c.relrowsecurity"
    "   and (not exists (select from pg_policy as p"
    "                     where p.polrelid = c.oid and p.polpermissive and p.polcmd = 'r' and p.polroles = '{0}'"
    "                       and pg_get_expr(p.polqual, c.oid) = 'true')"
    "        or exists (select from pg_policy as p"
    "                    where p.polrelid = c.oid and not p.polpermissive"
    "                      and pg_get_expr(p.polqual, c.oid) is distinct from"
    "                          '( SELECT (count(runmoat_private.refuse_suspended_login()) >= 0))'))";

static int send_rule(struct rules *rules, const struct snapshot *snapshot, struct span query, struct error *err)
{
    /* The first condition only gives the parameter its type. */
    AUTO_FREE char *sql = mem_printf("select * from (select where $1::uuid[] is null) as all_chains,"
                                     " (%.*s) as f (chain_id, number, fault) order by 1, 2, 3",
                                     (int)query.length, query.data);
    PGconn *db;

    if (rules->count == MOST_RULES)
        return error_set(err, "there are more rules than MOST_RULES");
    db = snapshot_join(snapshot, err);
    if (!db)
        return -1;
    rules->running[rules->count++] = db;
    return db_send(db, sql, DB_ARGS(DB_TEXT(NULL))) && PQsetSingleRowMode(db) ? 0 : db_check(db, NULL, err);
}

int rules_open(struct rules *rules, const struct snapshot *snapshot, struct error *err)
{
    for (const struct asset *asset = assets; asset->name; asset++) {
        const char *first = span_starts(span_of(asset->name), RULES_FOLDER) ? strstr(asset->text, MARK) : NULL;
        const char *query = first ? first + strlen(MARK) : NULL, *end = query ? strstr(query, MARK) : NULL;

        if (end && send_rule(rules, snapshot, (struct span){query, (size_t)(end - query)}, err) < 0)
            return -1;
    }
    return send_rule(rules, snapshot, span_of(ROW_SECURITY), err);
}

/* A rule may fail on rows that are not of the form that runmoat writes, and that is itself a fault. */
static int read_faults(PGconn *db, struct findings *findings, struct error *err)
{
    for (;;) {
        AUTO_ROWS *row = PQgetResult(db);

        if (PQresultStatus(row) != PGRES_SINGLE_TUPLE) {
            if (db_check(db, row, err) == 0)
                return 0;
            if (!span_starts(span_of(err->sqlstate), DATA_EXCEPTION) &&
                !span_starts(span_of(err->sqlstate), CARDINALITY_VIOLATION))
                return -1;
            findings_fault(findings, NO_CHAIN, 0, "a stored value or an event's body is malformed: %s", err->message);
            return 0;
        }
        findings_fault(findings, db_value(row, 0, CHAIN_ID), db_integer(row, 0, NUMBER), "%s",
                       PQgetvalue(row, 0, FAULT));
    }
}

int rules_check(struct rules *rules, struct findings *findings, struct error *err)
{
    for (size_t i = 0; i < rules->count; i++)
        if (read_faults(rules->running[i], findings, err) < 0)
            return -1;
    return 0;
}

void rules_close(struct rules *rules)
{
    while (rules->count > 0)
        db_close(&rules->running[--rules->count]);
}
