.PHONY: last-release test-upgrade

# The last release. tests/install/released.toml lists its interfaces.
RELEASE = e5fa872
RELEASE_FOLDER = build/releases/$(RELEASE)

bench test-upgrade: export RUNMOAT_TEST_RELEASE = $(abspath $(RELEASE_FOLDER))
last-release:
	@scripts/install-packages.sh build run
	@image=$$(tests/upgrade/build-release.sh $(RELEASE) $(RELEASE_FOLDER)) && ln -sfn "$$image" $(RELEASE_FOLDER)/image

# Fills an installation of the last release, and upgrades it to this checkout.
test-upgrade: last-release
	$(call with_test_image,-m pytest $(or $(TESTS),tests/upgrade))
