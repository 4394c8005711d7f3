"""report.html: one page that needs nothing else."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from monobench.report.comparison import compare
from monobench.report.sheets import summary_sheets
from monobench.report.verdicts import verdicts
from monobench.study.results import Results


def render_page(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader("monobench.report"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(
        manifest=results.manifest,
        comparisons=compare(results),
        verdicts=verdicts,
        sheets=summary_sheets,
    )
