.PHONY: test-chaos

# Faults under load. RUNMOAT_CHAOS_SEED picks another schedule, and TESTS some of the files.
test-chaos:
	@scripts/unpack-packages.sh build/pgbouncer pgbouncer libc-ares2 libevent-2.1-7
	$(call with_test_image,-m tests.chaos $(or $(TESTS),tests/chaos))
