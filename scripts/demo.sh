#!/usr/bin/env bash
# demo.sh VKMILL: runs each operation on millions of random numbers, through the daemon at
# $VKMILL_ADDRESS, and checks every result against awk's.
# shellcheck disable=SC2016 # the dollars in single quotes are awk's
set -euo pipefail
export LC_ALL=C

program=$(readlink -f "$1")
work=$(mktemp -d -t vkmill-demo.XXXXXX)
trap 'rm -rf "$work"' EXIT
cd "$work"

# random_table ROWS COLUMNS FORMAT LOW HIGH prints random numbers from LOW up to HIGH.
random_table() {
    awk -v rows="$1" -v columns="$2" -v format="$3" -v low="$4" -v high="$5" 'BEGIN {
        srand()
        for (i = 1; i <= rows * columns; i++)
            printf format (i % columns ? " " : "\n"), low + rand() * (high - low)
    }'
}

# preview LABEL FILE shows the first numbers and the last.
preview() {
    local first last
    first=$(head -n 4 "$2" | tr -s ' \t\n' '\n' | sed -n 1,4p | tr '\n' ' ')
    last=$(tail -n 1 "$2" | awk '{ print $NF }')
    printf '  %-4s %s... %s\n' "$1" "$first" "$last"
}

# show TITLE ARGUMENT... runs vkmill, whose last argument is the input, into the file "out".
show() {
    printf '\n%s\n  $ vkmill %s\n' "$1" "${*:2}"
    # The demo has named the device already, so it leaves out each command's notice of a CPU.
    { "$program" "${@:2}" 2>&1 >out | sed "/the daemon's device is a CPU/d"; } >&2
    preview in: "${*: -1}"
    preview out: out
}

# verify COUNT AWK_PROGRAM FILE... runs the program, which must pass COUNT results to expect().
verify() {
    awk -v count="$1" '
        function expect(got, want, tolerance) {
            checked++
            if (got !~ /^-?[0-9]/ || got - want > tolerance || want - got > tolerance)
                wrong++
        }'"$2"'
        END {
            if (wrong || checked != count) {
                printf "  WRONG: %d of %d results differ, and %d were due\n", wrong, checked, count
                exit 1
            }
            printf "  ok: all %d results agree with awk\n", checked
        }' "${@:3}"
}

echo "The daemon is running:"
"$program" devices

random_table 4000000 1 %d 0 100 >sizes.txt
show "scan: the running total of 4,000,000 integers" scan sizes.txt
paste sizes.txt out | verify 4000000 '{ total += $1; expect($2, total, 0) }'

random_table 8000 256 %d 0 32 >counts.txt
show "sort-offset: where 8,000 groups of a radix sort put each of 256 digits" \
    sort-offset --dtype u32 counts.txt
paste counts.txt out >both
verify 2048000 '
    NR == FNR { for (d = 1; d <= NF; d++) total[d] += $d; next }
    FNR == 1 { for (d = 2; d <= 256; d++) place[d] = place[d - 1] + total[d - 1] }
    { for (d = 1; d <= 256; d++) { expect($(256 + d), place[d], 0); place[d] += $d } }
' counts.txt both

random_table 2000 1000 %.3f -4 4 >logits.txt
show "reduce: the mean of each of 2,000 rows of 1,000 floats" \
    reduce --op mean --axis 1 --dtype f32 logits.txt
paste logits.txt out | verify 2000 '{
    total = 0
    for (i = 1; i <= 1000; i++) total += $i
    expect($1001, total / 1000, 2e-5)
}'

show "softmax: those rows as probabilities" softmax --dtype f32 logits.txt
paste logits.txt out | verify 2000000 '{
    total = 0
    for (i = 1; i <= 1000; i++) total += weight[i] = exp($i)
    for (i = 1; i <= 1000; i++) expect($(1000 + i), weight[i] / total, 5e-5 * weight[i] / total)
}'

show "topk: the best 5 of each row" topk -k 5 --dtype f32 logits.txt
paste logits.txt out | verify 10000 '{
    for (k = 1; k <= 5; k++) {
        best = 1
        for (i = 2; i <= 1000; i++) if ($i > $best) best = i
        expect($(1000 + k), $best, 0)
        $best = -5
    }
}'

show "histogram: how often each of the integers occurs" histogram --bins 100 sizes.txt
verify 100 'NR == FNR { seen[$1]++; next } { expect($1, seen[FNR - 1], 0) }' sizes.txt out

random_table 1000000 1 %d 0 1000000 >keys.txt
show "sort: 1,000,000 integers" sort --dtype u32 keys.txt
verify 1000000 '
    NR == FNR { seen[$1]++; next }
    { while (!seen[key + 0]-- && key < 1000000) key++; expect($1, key, 0) }
' keys.txt out

echo
echo "All seven results are right. Try your own:  seq 10 | build/bin/vkmill scan"
