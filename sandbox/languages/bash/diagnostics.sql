-- The shell's own complaints, and failures in bats's TAP report.
create or replace function runmoat_private.bash_hook_diagnostics(p_lines text[], p_files jsonb)
returns setof runmoat_private.diagnostic language plpgsql stable as $$
declare
    v_found runmoat_private.diagnostic;
    v_line text;
    v_match text[];
begin
    foreach v_line in array p_lines || ''::text loop
        if v_found.tool is not null and v_line like '# %' then
            v_found := runmoat_private.locate(
                v_found, regexp_match(v_line, ' file ([^,]+), line ([0-9]{1,9})'), p_files, p_first => true);
            if v_line like '#   `%' then
                v_found.message := left(v_found.message || ': ' || substr(v_line, 5), 600);
            end if;
            continue;
        elsif v_found.tool is not null then
            return next v_found;
        end if;
        v_found := case when v_line ~ '^not ok [0-9]+ '
                        then runmoat_private.finding(
                            'bats', 'failure', substring(v_line from '^not ok [0-9]+ (.*)')) end;
        v_match := regexp_match(v_line, '^([^:]+): line ([0-9]{1,9}): ([^`].*)');
        if runmoat_private.own_file(v_match[1], p_files) is not null then
            return next runmoat_private.locate(runmoat_private.finding('bash', 'error', v_match[3]), v_match, p_files);
        end if;
    end loop;
end;
$$;
