-- Takes the lock of every view before any is replaced, or none. Readers take these locks in any order, so waiting
-- for one while holding another can deadlock. Each try ends well within the default deadlock_timeout, and lets
-- through the readers that have queued behind it.
do $$
declare
    v_patience constant text := current_setting('lock_timeout');
    v_give_up_at constant timestamptz := clock_timestamp() + v_patience::interval;
    v_try_ends timestamptz;
    v_view record;
begin
    loop
        v_try_ends := clock_timestamp() + interval '400 ms';
        begin
            for v_view in
                select c.oid::regclass as name, c.relowner::regrole as owner from pg_class as c
                 where c.relnamespace = 'runmoat'::regnamespace and c.relkind = 'v'
            loop
                perform set_config(
                    'lock_timeout', greatest(1, runmoat_private.milliseconds(v_try_ends - clock_timestamp()))::text,
                    true);
                -- This changes nothing. LOCK would take the view's tables too, and stop the workers.
                execute format('alter view %s owner to %s', v_view.name, v_view.owner);
            end loop;
            exit;
        exception when lock_not_available or deadlock_detected then
            if clock_timestamp() > v_give_up_at then
                raise;
            end if;
        end;
        perform pg_sleep(0.2);
    end loop;
    perform set_config('lock_timeout', v_patience, true);
end;
$$;
