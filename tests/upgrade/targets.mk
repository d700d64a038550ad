.PHONY: test-upgrade

# The last release. tests/install/released.toml lists its interfaces.
RELEASE = e5fa872
RELEASE_FOLDER = build/releases/$(RELEASE)

# Fills an installation of the last release, and upgrades it to this checkout.
test-upgrade: export RUNMOAT_TEST_RELEASE = $(abspath $(RELEASE_FOLDER))
test-upgrade:
	@scripts/install-packages.sh build run
	@image=$$(tests/upgrade/build-release.sh $(RELEASE) $(RELEASE_FOLDER)) && ln -sfn "$$image" $(RELEASE_FOLDER)/image
	$(call with_test_image,-m pytest $(or $(TESTS),tests/upgrade))
