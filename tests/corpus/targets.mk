.PHONY: corpus

# Runs every program of CORPUS in one batch, or a seeded SAMPLE of them.
corpus:
	$(call with_test_image,-m tests.corpus "$(abspath $(CORPUS))" $(SAMPLE))
