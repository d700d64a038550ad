#!/bin/bash
set -euo pipefail

library=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
rm -f "$library/sitecustomize.py" "$library"/__pycache__/sitecustomize.*
cp sitecustomize.py "$library/"

# matplotlib is made to take a glyph that a font lacks from other fonts, and to read its list of fonts from the image,
# where it would build that again in every sandbox. sed replaces the file, which the image shares with a cached copy.
fonts=/usr/lib/python3/dist-packages/matplotlib/font_manager.py
mkdir /usr/share/matplotlib/cache
sed -i -e 's|mpl.get_cachedir(), f"fontlist|"/usr/share/matplotlib/cache", f"fontlist|' \
    -e "\$r fallback_fonts.py" "$fonts"
python3 -c 'import matplotlib.font_manager'
compgen -G '/usr/share/matplotlib/cache/fontlist*.json' >/dev/null

# The root is read-only, so a module without bytecode would be compiled again on every run.
python3 -m compileall -q "$library/sitecustomize.py" .
