-- True if the execution's interpreter was forked from a template. Otherwise null, as its event then has no such field.
alter table runmoat_private.executions add column forked boolean check (forked);
