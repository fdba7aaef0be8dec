"""Checks the changes and intervals that compare and ab print against SciPy.

Usage: oracle.py PERFTEST compare|ab, in a scratch folder.
An interval holds the shifts that the test does not reject, so SciPy's p-values find its ends.
"""

import bisect
import json
import re
import subprocess
import sys

import numpy
from scipy import stats

CASES = 3
TAIL = 0.05 / 2 / CASES
random = numpy.random.default_rng(1)


def record(case, run, log_latency):
    return json.dumps({"format": 1, "kind": "result", "status": "ok", "name": f"case{case}",
                       "run": str(run), "spec": {"test": "tag_lat", "size": case},
                       "latency_us": {"p50": numpy.exp(log_latency)}}) + "\n"


def write(path, runs):
    with open(path, "w", encoding="utf-8") as file:
        for run, figures in enumerate(runs):
            file.writelines(record(case, run, figure) for case, figure in enumerate(figures))


def expect(candidates, p_value, tail):
    """The p-value changes only at the candidates, so it is asked between them."""
    candidates = numpy.sort(candidates)
    between = (candidates[:-1] + candidates[1:]) / 2
    low = bisect.bisect_left(between, True, key=lambda at: p_value(at, "greater") > tail)
    high = bisect.bisect_left(between, True, key=lambda at: p_value(at, "less") <= tail)
    return 100 * numpy.expm1([numpy.median(candidates), candidates[low], candidates[high]])


def check(table, case, expected):
    line = re.search(rf"^case{case} .*", table, re.MULTILINE).group()
    printed = [float(number) for number in re.findall(r"([-+][\d.]+)%", line)]
    assert numpy.allclose(printed, expected, rtol=0, atol=0.051), f"{line}\nSciPy: {expected}"
    print("agrees:", line)


def run(*arguments):
    return subprocess.run([sys.argv[1], *arguments], stdout=subprocess.PIPE, text=True,
                          check=False, timeout=60).stdout


def check_compare(base_count, new_count, method):
    base, new = random.normal(0, 1, (base_count, CASES)), random.normal(3, 1, (new_count, CASES))
    write("base", base)
    write("new", new)
    table = run("compare", "base", "new")
    for case, (old, young) in enumerate(zip(base.T, new.T)):
        def p_value(shift, side, old=old, young=young):
            return stats.mannwhitneyu(young - shift, old, alternative=side, method=method).pvalue
        check(table, case, expect(numpy.subtract.outer(young, old).ravel(), p_value, TAIL))


def check_spread(base_count):
    base, new = random.normal(0, 1, (base_count, CASES)), random.normal(0, 1, (1, CASES))
    write("base", base)
    write("new", new)
    table = run("compare", "base", "new")
    for case, (old, young) in enumerate(zip(base.T, new[0])):
        scale = old.std(ddof=1) * numpy.sqrt(1 + 1 / base_count)
        ends = stats.t.interval(1 - 2 * TAIL, base_count - 1, young - old.mean(), scale)
        check(table, case, 100 * numpy.expm1([young - old.mean(), *ends]))


def check_ab():
    """The first looks come after 9, 14 and 21 pairs. These figures are not clear before that."""
    pairs, share = 21, 1 / 24
    base = random.normal(0, 1, (pairs, CASES))
    new = base + random.normal(2, 0.5, (pairs, CASES))
    new[:4] = base[:4] - random.uniform(0.1, 0.5, (4, CASES))
    write("base", base)
    write("new", new)
    table = run("ab", *(word for arm in ("base", "new") for word in
                        (f"--{arm}", f"head -n {CASES} {arm}; sed -i 1,{CASES}d {arm}")))
    assert f"{pairs} pairs" in table, table
    for case, differences in enumerate((new - base).T):
        def p_value(shift, side, differences=differences):
            return stats.wilcoxon(differences - shift, alternative=side, method="exact").pvalue
        averages = numpy.add.outer(differences, differences)[numpy.triu_indices(pairs)] / 2
        check(table, case, expect(averages, p_value, TAIL * share))


if sys.argv[2] == "ab":
    check_ab()
else:
    for sizes in (5, 5, "exact"), (4, 11, "exact"), (17, 12, "exact"), (60, 75, "asymptotic"):
        check_compare(*sizes)
    for count in 8, 29, 400:
        check_spread(count)
