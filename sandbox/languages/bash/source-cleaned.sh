# shellcheck shell=bash disable=SC1090
# Stands in for "source", and reads the file without a byte-order mark or the CRs that end its lines.
# Usage: source source-cleaned.sh COUNT [CALLER'S ARGUMENT...] FILE [ARGUMENT...]

# From here on, the arguments are FILE and those that it is to see: its own, or else the caller's.
if (($# > $1 + 2)); then
    shift $(($1 + 1))
else
    set -- "${@: -1}" "${@:2:$1}"
fi
runmoat_sourced=$1
shift
if [[ -f $runmoat_sourced ]] && LC_ALL=C grep -qE $'\r$|^\xef\xbb\xbf' -- "$runmoat_sourced"; then
    builtin source <(LC_ALL=C sed -e $'1s/^\xef\xbb\xbf//' -e $'s/\r$//' -- "$runmoat_sourced")
else
    builtin source "$runmoat_sourced"
fi
