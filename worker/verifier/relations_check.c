#include "verifier/relations_check.h"

enum {
    CHAIN_ID,
    FAULT
};

static const char VIOLATIONS[] =
    "select e.run_id, 'the run has an execution that no event records'"
    "  from runmoat_private.executions as e"
    " where not exists (select from runmoat_private.runs as r"
    "                    where r.id = e.run_id and (r.execution_id = e.id or r.kind <> 'program'))"
    " union all "
    "select e.chain_id, case when e.chain_id is null then 'the principal ' || p.id || ' has no event that makes it'"
    "                        else 'the principal has another name than the one recorded' end"
    "  from runmoat_private.principals as p"
    "  left join runmoat_private.events as e on e.kind = 'principal.created' and e.actor = 'principal:' || p.id"
    " where e.body is null or strpos(e.body, '\"name\": ' || to_json(p.name) || ',') = 0"
    /* Row security could hide rows from this verifier. The conditions in functions/privileges.sql are always true. */
    " union all "
    "select null, 'the table ' || c.relname || ' has row security that may hide rows'"
    "  from pg_class as c"
    " where c.relnamespace = 'runmoat_private'::regnamespace and c.relrowsecurity"
    "   and (not exists (select from pg_policy as p"
    "                     where p.polrelid = c.oid and p.polpermissive and p.polcmd = 'r' and p.polroles = '{0}'"
    "                       and pg_get_expr(p.polqual, c.oid) = 'true')"
    "        or exists (select from pg_policy as p"
    "                    where p.polrelid = c.oid and not p.polpermissive"
    "                      and pg_get_expr(p.polqual, c.oid) is distinct from"
    "                          '( SELECT (count(runmoat_private.refuse_suspended_login()) >= 0))'))";

int relations_open(struct rows *violations, const struct snapshot *snapshot, struct error *err)
{
    return rows_open(violations, snapshot, VIOLATIONS, err);
}

int relations_check(struct rows *violations, struct findings *findings, struct error *err)
{
    for (;;) {
        if (rows_next(violations, err) < 0)
            return -1;
        if (!violations->row)
            return 0;
        findings_fault(findings, rows_value(violations, CHAIN_ID), 0, "%s", rows_text(violations, FAULT));
    }
}
