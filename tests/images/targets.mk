.PHONY: test-images

# Builds real images, with extra libraries and through Docker. It needs Debian's mirror, and about 15 GB.
test-images:
	$(call with_test_image,-m pytest $(or $(TESTS),tests/images))
