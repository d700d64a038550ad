.PHONY: test-models

# A real Ollama on 20 tasks of CORPUS, and a real Claude Code. MODEL names a repository on Hugging Face.
test-models: build/ollama/bin/ollama tests/real_models/node_modules/.package-lock.json
	$(call with_test_image,-m pytest -s $(or $(TESTS),tests/real_models/test_*.py))

test-models: export RUNMOAT_TEST_CORPUS = $(abspath $(CORPUS))
test-models: export RUNMOAT_TEST_MODEL = $(MODEL)

build/ollama/bin/ollama:
	@command -v micromamba >/dev/null || { echo "error: this needs micromamba, to install Ollama" >&2; exit 1; }
	micromamba create -q -y -p $(abspath build/ollama) --override-channels -c conda-forge 'ollama=*=cpu*'
