#include "base/files.h"
#include "base/text.h"
#include "cli/render.h"
#include "cli/session.h"

#include <string.h>

static int print_rules(const struct call *call, const cJSON *rules)
{
    if (call_flag(call, "json"))
        render_json(rules);
    else
        render_fields(rules);
    return 0;
}

static int list(PGconn *db, const struct call *call, struct error *err)
{
    AUTO_JSON *rows = NULL;

    if (call_flag(call, "json"))
        return render_query(db, "select json_agg(p order by name)::text from runmoat.policies as p", DB_NO_ARGS, err);
    rows = db_json(
        db,
        "select json_agg(p order by name)::text from ("
        "    select name, rules -> 'languages' as languages, rules -> 'timeout_ms' as timeout_ms,"
        "           rules -> 'memory_mb' as memory_mb,"
        "           (select string_agg(login, ', ') from runmoat.principals where policy = c.name) as principals"
        "      from runmoat.policies as c) as p",
        DB_NO_ARGS, err);
    render_table(rows);
    return rows ? 0 : -1;
}

static int show(PGconn *db, const struct call *call, struct error *err)
{
    const char *name = call->operands.items[1];
    AUTO_JSON *rules =
        db_json(db, "select rules::text from runmoat.policies where name = $1", DB_ARGS(DB_TEXT(name)), err);

    if (!rules)
        return -1;
    if (!cJSON_IsNull(rules))
        return print_rules(call, rules);
    error_set(err, "there is no policy \"%s\" that you may read", name);
    return error_hint(err, "\"runmoat policy list\" shows those that you may.");
}

static int set(PGconn *db, const struct call *call, struct error *err)
{
    const char *source = call->operands.items[2];
    AUTO_JSON *given = NULL;
    AUTO_JSON *rules = NULL;
    AUTO_BUF text = {0};

    if (source[0] == '{')
        buf_add(&text, span_of(source));
    else if (file_read_text(source, 1 << 20, &text, err) < 0)
        return -1;
    given = json_parse(text.data, err);
    if (!given)
        error_hint(err, "A policy is one JSON object, with straight double quotes, no comments and no comma before a "
                        "closing bracket.");
    else if (json_has_repeats(given))
        error_set(err, "a rule is given twice");
    if (!given || json_has_repeats(given))
        return error_wrap(err, "%s", source[0] == '{' ? "the policy" : source);
    rules = db_json(db, "select runmoat.set_policy($1, $2)::text",
                    DB_ARGS(DB_TEXT(call->operands.items[1]), DB_TEXT(text.data)), err);
    return rules ? print_rules(call, rules) : -1;
}

static int assign(PGconn *db, const struct call *call, struct error *err)
{
    return db_run(db, "select runmoat.assign_policy($1, $2)",
                  DB_ARGS(DB_TEXT(call->operands.items[1]), DB_TEXT(call->operands.items[2])), err);
}

static int explain(PGconn *db, const struct call *call, struct error *err)
{
    AUTO_FREE char *run_id = call->operands.count > 1 ? session_find_run(db, call->operands.items[1], err) : NULL;
    AUTO_JSON *text = NULL;

    if (call->operands.count > 1 && !run_id)
        return -1;
    text = db_json(db, "select to_json(runmoat.explain_policy($1))::text", DB_ARGS(DB_TEXT(run_id)), err);
    if (text && call_flag(call, "json")) {
        render_json(text);
    } else if (text) {
        text_show(stdout, text->valuestring, SHOW_LINES);
        putchar('\n');
    }
    return text ? 0 : -1;
}

static int run(const struct call *call, struct error *err)
{
    static const struct {
        const char *name;
        size_t fewest, most;
        enum login login;
        int (*run)(PGconn *db, const struct call *call, struct error *err);
    } actions[] = {{"list", 0, 1, LOGIN_ADMIN, list},
                   {"show", 2, 2, LOGIN_ADMIN, show},
                   {"set", 3, 3, LOGIN_ADMIN, set},
                   {"assign", 3, 3, LOGIN_ADMIN, assign},
                   {"explain", 1, 2, LOGIN_USER, explain}};
    size_t count = call->operands.count;

    for (size_t i = 0; i < COUNT(actions); i++)
        if (strcmp(count > 0 ? call->operands.items[0] : "list", actions[i].name) == 0 && count >= actions[i].fewest &&
            count <= actions[i].most) {
            AUTO_DB *db = session_open(call, actions[i].login, err);

            return db ? actions[i].run(db, call, err) : -1;
        }
    error_set(err, "unknown action, or the wrong number of arguments for it");
    return error_hint(err, "See \"runmoat policy --help\".");
}

static const struct flag flags[] = {JSON_FLAG, {0}};

const struct command command_policy = {
    .name = "policy",
    .operands = "[ACTION]",
    .summary = "List, show, set and assign policies",
    .details = "Actions:\n"
               "  list               the policies, and who has each\n"
               "  show NAME          a policy's rules\n"
               "  set NAME FILE      make or replace a policy from JSON: a file, - for standard input, or '{...}'\n"
               "  assign ROLE NAME   give a login role a policy\n"
               "  explain [RUN]      what a run may do, or what yours may, in plain English\n\n"
               "On the local stack, all but explain act as its administrator.",
    .flags = flags,
    .most = 3,
    .run = run,
};
