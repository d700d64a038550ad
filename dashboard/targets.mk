.PHONY: dashboard dashboard-test-setup dashboard-lint dashboard-format

# The folders are listed too, so that removing a file counts as a change.
DASHBOARD_SOURCES = $(shell find dashboard/src) $(filter-out %/next-env.d.ts,$(wildcard dashboard/*.*js dashboard/*.ts)) \
	dashboard/tsconfig.json dashboard/package.json dashboard/build.sh
DASHBOARD_MODULES = dashboard/node_modules/.package-lock.json
IN_DASHBOARD = cd dashboard && $(WITH_NODE) NEXT_TELEMETRY_DISABLED=1

dashboard: build/dashboard/main.js
	@:

build/dashboard/main.js: $(DASHBOARD_MODULES) $(DASHBOARD_SOURCES)
	@$(WITH_NODE) dashboard/build.sh build/dashboard

dashboard-test-setup: dashboard $(VENV)/dashboard-installed tests/dashboard/node_modules/.package-lock.json
	@tests/dashboard/install-chromium.sh

$(VENV)/dashboard-installed: tests/dashboard/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install -q -r $<
	@touch $@

dashboard-lint: $(DASHBOARD_MODULES)
	@$(IN_DASHBOARD) npm run --silent lint

dashboard-format: $(DASHBOARD_MODULES)
	@$(IN_DASHBOARD) npm run --silent format
