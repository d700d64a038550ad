-- How a SECURITY DEFINER function submits as its own owner, whoever has logged in.
--
-- runmoat.submit cannot see which role called it, and any role can say that it is another. But this view takes only a
-- row that names the role that is inserting it. So a row is a proof, which submit accepts once, in the same transaction.

create or replace view runmoat.role_proofs with (security_barrier) as
select p.proof, p.role from runmoat_private.role_proofs as p where p.role = current_user with check option;
comment on view runmoat.role_proofs is 'Used by runmoat.prove_role.';

create or replace function runmoat.prove_role()
returns uuid language sql set search_path = pg_catalog, pg_temp as $$
    insert into runmoat.role_proofs (role) values (current_user) returning proof
$$;
comment on function runmoat.prove_role is 'Pass it to submit as as_role, to submit as current_user and not as the login.';

-- Uses up a proof, and returns the principal of its role.
create or replace function runmoat_private.proven_principal(p_proof uuid)
returns uuid language plpgsql as $$
declare
    v_role name;
    v_id uuid;
begin
    delete from runmoat_private.role_proofs as p
     where p.proof = p_proof and p.transaction_id = pg_current_xact_id() returning p.role into v_role;
    if not found then
        raise exception 'as_role is no proof from this transaction, or has been used'
            using errcode = 'insufficient_privilege', constraint = 'bad_proof',
                  hint = 'Write as_role => runmoat.prove_role() in each call.';
    elsif not exists (select from pg_roles as r where r.rolname = v_role and r.rolcanlogin) then
        raise exception 'the role % cannot log in, so nobody could read its runs', runmoat_private.quoted(v_role)
            using errcode = 'insufficient_privilege', constraint = 'needs_login',
                  hint = 'Make the application''s login the owner of the function.';
    end if;
    v_id := runmoat_private.ensure_principal(v_role);
    perform runmoat_private.refuse_suspended(v_id);
    return v_id;
end;
$$;
