# The behaviour suite, once for each engine.
.PHONY: test-engines

test-engines:
	$(call with_test_image,-m tests.engines $(ENGINES))
