#!/bin/bash
set -euo pipefail

# ES modules ignore NODE_PATH, but both kinds of module look in each parent folder's node_modules.
ln -s /usr/share/nodejs/lodash /node_modules/
