.PHONY: stage dist install uninstall test-deploy

PREFIX ?= /usr/local
DIST ?= $(BUILD)/dist
STAGE = $(BUILD)/stage
TEST_ROOTS ?= /var/cache/runmoat-test-roots

# What every form of installation holds, laid out as under a prefix.
stage: all dashboard
	@deploy/stage.sh $(BUILD) build/dashboard $(STAGE)

dist: stage
	@deploy/needs.sh dpkg-dev crun
	@deploy/deb/build.sh $(STAGE) "$(DIST)"
	@deploy/tarball/build.sh $(STAGE) "$(DIST)"

install: stage
	@DESTDIR="$(DESTDIR)" $(STAGE)/install.sh "$(PREFIX)"

uninstall:
	@DESTDIR="$(DESTDIR)" deploy/share/uninstall.sh "$(PREFIX)"

$(VENV)/deploy-installed: tests/deploy/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install -q -r $<
	@touch $@

deploy-test-setup: $(VENV)/deploy-installed
	@deploy/needs.sh systemd

# Apart from the tests' environment, whose botocore it would replace.
build/cfn-lint/installed: deploy/requirements.txt
	@deploy/needs.sh python3-venv
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

deploy-lint: all build/cfn-lint/installed
	@deploy/needs.sh systemd mandoc
	@deploy/lint.sh build/cfn-lint/bin/cfn-lint $(BUILD)/runmoat

# Installs the package and the tarball, and runs the AWS bootstrap, in throwaway roots. It needs Debian's mirror.
test-deploy: export RUNMOAT_TEST_ROOTS = $(TEST_ROOTS)
test-deploy: export RUNMOAT_TEST_DIST = $(abspath $(DIST))
test-deploy: dist deploy-test-setup
	@deploy/needs.sh mmdebstrap debian-archive-keyring iproute2 zstd bzip2 curl runsc
	@scripts/as-root.sh tests/deploy/slow/roots.sh $(TEST_ROOTS)
	$(call with_test_image,-m pytest $(or $(TESTS),tests/deploy/slow))
