"""The comparison of catalogues notices each kind of thing that a migration could get wrong."""

from tests.upgrade.catalogue import differences, read_catalogue

OBJECTS = """
    create schema s;
    create type s.mood as enum ('calm');
    create type s.pair as (a int, b int);
    create table s.t (id int generated always as identity primary key, a int, b text);
    create function s.f() returns int language sql as 'select 1';
    create function s.ignore() returns trigger language plpgsql as 'begin return null; end';
    create trigger g after insert on s.t execute function s.ignore();
    create view s.v as select id from s.t"""

# Each change, and how the report of it begins.
CHANGES = {
    "create function s.f(int) returns int language sql as 'select 1'": "left over: routine s.f(integer)",
    "create or replace function s.f() returns int language sql as 'select 2'": "differs: routine s.f()",
    "alter function s.f() set jit = off": "differs: routine s.f()",
    "alter function s.f() security definer": "differs: routine s.f()",
    "comment on function s.f() is 'x'": "left over: comment function s.f()",
    "revoke all on function s.f() from public": "differs: privileges function s.f()",
    "grant usage on schema s to runmoat_user": "differs: privileges schema s",
    "grant select on s.v to runmoat_user": "differs: privileges view s.v",
    "grant select (a) on s.t to runmoat_user": "left over: privileges table column s.t.a",
    "alter default privileges grant select on tables to public": "left over: default privileges",
    "create or replace view s.v as select id from s.t where id > 0": "differs: view s.v",
    "alter view s.v set (security_barrier)": "differs: view s.v",
    "alter table s.t alter a set default 1": "differs: column s.t.a",
    "alter table s.t alter a type bigint": "differs: column s.t.a",
    "alter table s.t alter id set cache 9": "differs: sequence s.t_id_seq",
    "alter table s.t add constraint c check (a > 0) not valid": "left over: constraint c on s.t",
    "alter table s.t validate constraint c": "differs: constraint c on s.t",
    "create index i on s.t (a)": "left over: index s.i",
    "alter table s.t disable trigger g": "differs: trigger s.t.g",
    "alter table s.t replica identity full": "differs: table s.t",
    "alter table s.t set (fillfactor = 50)": "differs: table s.t",
    "create policy p on s.t using (true)": "left over: row policy s.t.p",
    "create statistics s.x on a, b from s.t": "left over: object statistics object s.x",
    "alter type s.mood add value 'cross'": "differs: type s.mood",
    "alter type s.pair drop attribute a, add attribute a int": "differs: type s.pair",
    "create extension pgcrypto with schema s": "left over: extension pgcrypto",
    "drop extension pgcrypto; create extension pgcrypto with schema public": "differs: extension pgcrypto",
    "drop view s.v": "missing: view s.v",
}


def test_each_kind_of_change_is_reported_and_the_order_of_columns_is_not(stack, db):
    owner = db.connect(stack.empty_database())
    owner.rows(OBJECTS)
    before = read_catalogue(owner.url)
    owner.rows("alter table s.t drop a, add a int")
    assert differences(before, read_catalogue(owner.url)) == []

    for change, report in CHANGES.items():
        owner.rows(change)
        after = read_catalogue(owner.url)
        assert any(found.startswith(report) for found in differences(before, after)), change
        before = after
