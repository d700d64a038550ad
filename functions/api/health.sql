-- The health check. On a full disk reads still work, and so do updates in place, while every submit fails. So the check
-- makes a table grow, as a submit would.

create or replace function runmoat_api.check_health()
returns runmoat_api.response language plpgsql as $$
begin
    -- This route needs no key, so it writes only now and then. Rows are never deleted: an insert would then reuse their
    -- space, and succeed on a full disk.
    if not exists (select from runmoat_private.health_checks as c
                    where c.checked_at between now() - interval '200 ms' and now()) then
        insert into runmoat_private.health_checks select now() from generate_series(1, 100);
        if pg_relation_size('runmoat_private.health_checks') > 1 << 18 then
            begin
                lock table runmoat_private.health_checks nowait;
                truncate runmoat_private.health_checks;
            exception when lock_not_available then
                null;  -- a dump or another check is reading it
            end;
        end if;
    end if;
    return runmoat_api.ok(json_build_object('status', 'ok'));
end;
$$;
