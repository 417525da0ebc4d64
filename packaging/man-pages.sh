#!/usr/bin/env bash
# man-pages.sh DIRECTORY RELEASE PROGRAM... writes each program's pages from its own help.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
pages=$1 release=$2
rm -rf "$pages"
mkdir -p "$pages"/man{1,8}

# page NAME SECTION SUMMARY SEE_ALSO [HELP2MAN_OPTION...] PROGRAM writes one page.
page() {
    local name=$1 section=$2 summary=$3 see_also=$4
    help2man --no-info --section "$section" --source "vkmill $release" \
        --version-string "$release" --include <(
            printf '[NAME]\n%s \\- %s\n' "$name" "$summary"
            [[ ! -f $here/$name.h2m ]] || cat "$here/$name.h2m"
            printf '[SEE ALSO]\n%s, and the manual in share/doc/vkmill.\n' "$see_also"
        ) "${@:5}" |
        # awk turns off line filling in the examples, so that each keeps its own line.
        awk '/^\.(SH|PP)/ && open {print ".fi"; open = 0} {print}
            /^\.SH EXAMPLES/ {print ".nf"; open = 1}' \
            >"$pages/man$section/$name.$section"
}

for program in "${@:3}"; do
    case ${program##*/} in
    vkmilld)
        page vkmilld 8 "the daemon that holds the GPU" "vkmill(1), vkmill-load(1)" "$program"
        ;;
    vkmill-load)
        page vkmill-load 1 "load a daemon and time it" "vkmill(1), vkmilld(8)" "$program"
        ;;
    vkmill)
        help=$("$program" --help)
        page vkmill 1 "run array operations on a shared GPU" \
            "vkmill-scan(1) and so on for each command, vkmill(3), vkmilld(8)" "$program"
        for command in $("$program" __complete ""); do
            summary=$(sed -n "s/^  $command  *//p" <<<"$help")
            page "vkmill-$command" 1 "$summary" "vkmill(1)" \
                --help-option "$command --help" "$program"
        done
        ;;
    esac
done
