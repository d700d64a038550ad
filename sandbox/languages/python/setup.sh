#!/bin/bash
set -euo pipefail

library=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
rm -f "$library/sitecustomize.py" "$library"/__pycache__/sitecustomize.*
cp sitecustomize.py "$library/"
mv runmoat_displays.py runmoat_figures.py "$library/"
python3 show_displays.py /usr/lib/python3/dist-packages

# matplotlib is made to take a glyph that a font lacks from other fonts, and to read its list of fonts from the image,
# where it would build that again in every sandbox. sed replaces the file, which the image shares with a cached copy.
fonts=/usr/lib/python3/dist-packages/matplotlib/font_manager.py
mkdir /usr/share/matplotlib/cache
sed -i -e 's|mpl.get_cachedir(), f"fontlist|"/usr/share/matplotlib/cache", f"fontlist|' \
    -e "\$r fallback_fonts.py" "$fonts"
python3 -c 'import matplotlib.font_manager'
compgen -G '/usr/share/matplotlib/cache/fontlist*.json' >/dev/null

# Another package brings in typeguard, and pytest would load and rewrite it as a plugin in every run.
rm -f /usr/lib/python3/dist-packages/typeguard-*-info/entry_points.txt

# The program "template SET PROFILE CORES" starts python3 as a run would, but with forking/main.c for its main function.
version=$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
gcc -std=gnu11 -D_GNU_SOURCE -O2 -s -shared -fPIC -fvisibility=hidden -fstack-protector-strong -Wl,-z,relro,-z,now \
    -I/opt/runmoat/source -isystem "/usr/include/python$version" forking/*.c /opt/runmoat/source/template/*.c \
    /opt/runmoat/source/runner/{confinement,descriptors,identity,program,wire}.c -o template.so
rm -r forking
# shellcheck disable=SC2016 # these are expanded by the script that is written
jq -r '"#!/bin/sh", "unset PWD",
    "export \(.env | join(" ") | gsub("{cores}"; "$3")) RUNMOAT_TEMPLATE=$1 LD_PRELOAD=${0%/*}/template.so",
    (.profiles | to_entries[] | "[ $2 != \(.key) ] || exec python3 \(.value | join(" ")) template:$1")' \
    language.json >template
chmod 755 template

# The root is read-only, so a module without bytecode would be compiled again on every run.
python3 -m compileall -q "$library"/{sitecustomize,runmoat_displays,runmoat_figures}.py . \
    /usr/lib/python3/dist-packages/{matplotlib/backends/backend_agg,PIL/ImageShow}.py
