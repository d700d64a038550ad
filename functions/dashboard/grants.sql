-- Applied after guards.sql, which starts every privilege from nothing.

grant usage on schema runmoat, runmoat_dashboard to runmoat_dashboard;
grant execute on function runmoat.schema_version to runmoat_dashboard;
grant execute on all functions in schema runmoat_dashboard to runmoat_dashboard;
grant execute on function runmoat.sign_in_link to runmoat_user, runmoat_auditor, runmoat_admin;
grant execute on function runmoat.link_identity, runmoat.unlink_identity to runmoat_admin;
