"""A benchmark as a `booktabs` table, with the column names of the kinship literature."""

from kinlens.evaluation.results import Evaluation
from kinlens.reports.bench_tables import Results, join_tables

RELATION_HEADINGS = {
    **{code: "-".join(code.upper()) for code in ("fs", "fd", "ms", "md", "bb", "ss")},
    "sibs": "SIBS",
    **{
        c: f"{c[:2]}-{c[2:]}".upper() for c in ("gfgs", "gfgd", "gmgs", "gmgd", "fms", "fmd", "fmc")
    },
}
SUMMARY_HEADINGS = {
    "mean": "Mean",
    "AUC": "AUC",
    "EER": "EER",
    "Cllr": r"$C_\mathrm{llr}$",
    "leak-controlled": "Leak-controlled",
    "mAP": "mAP",
}
LOWER_IS_BETTER = "EER", "Cllr"
ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # a line break would consume these
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
)


def format_comparison_latex(results: Results) -> str:
    """Format the table, with the best value of each column in bold if there are several methods."""
    rows = join_tables(results)
    relations = [code for r in results if isinstance(r, Evaluation) for code in r.by_relation]
    headings = {code: heading for code, heading in RELATION_HEADINGS.items() if code in relations}
    headings |= {code: code.translate(ESCAPES) for code in relations if code not in headings}
    headings |= {name: heading for name, heading in SUMMARY_HEADINGS.items() if name in rows[0]}
    headings |= {name: name.replace("rank ", "Rank-") for name in rows[0] if name[:5] == "rank "}
    columns = [["Method", *(result.method.translate(ESCAPES) for result in results)]]
    for name, heading in headings.items():
        cells = [row[name] for row in rows]
        best = (min if name in LOWER_IS_BETTER else max)(filter(None, cells), key=float)
        marked = [rf"\textbf{{{c}}}" if c == best and len(rows) > 1 else c or "--" for c in cells]
        columns.append([heading, *marked])
    header, *body = (" & ".join(cells) + r" \\" for cells in zip(*columns, strict=True))
    start = r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{l{'r' * len(headings)}}}"
    lines = [*start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
