# Limits and clean-up on a kernel that has only cgroup v2, under systemd, in qemu. TESTS replaces the selection.
.PHONY: test-cgroup2 bench-cgroup2
test-cgroup2:
	@tests/cgroup2/prepare.sh build/cgroup2
	$(call with_test_image,-m tests.cgroup2.machine build/cgroup2 $(if $(TESTS),pytest $(TESTS)))

# Python's hello against the bare program, in that machine.
bench-cgroup2:
	@tests/cgroup2/prepare.sh build/cgroup2
	$(call with_test_image,-m tests.cgroup2.machine build/cgroup2 tests.cgroup2.hello)
