collect_ignore = ["slow"]  # "make test-deploy" names that folder
