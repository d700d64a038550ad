.PHONY: test-postgres18

# Not under build/, since the server's user may not be let into a home folder.
POSTGRES18 ?= /var/lib/runmoat/postgres18

# The SQL suite on Debian's PostgreSQL 15 and on 18 from conda-forge, over TLS. VERSIONS=18 picks one.
test-postgres18: $(POSTGRES18)/bin/initdb
	$(call with_test_image,-m tests.postgres18 $(POSTGRES18)/bin $(VERSIONS))

$(POSTGRES18)/bin/initdb:
	@command -v micromamba >/dev/null || { echo "error: this needs micromamba, to install PostgreSQL 18" >&2; exit 1; }
	umask 022 && scripts/as-root.sh "$$(command -v micromamba)" create -q -y -p $(POSTGRES18) \
		--override-channels -c conda-forge postgresql=18
