"""What to try when a finished model has poor metrics."""

from labkit.errors import format_option
from labkit.io.names import quote_argument
from nca_lab.evaluate import Metrics
from nca_lab.rule_config import ARTICLE_RULE
from nca_lab.training.recipe import FAST
from nca_lab.training.settings import Settings

MIN_DETAIL_COVERAGE = 0.98


def diagnose_model(metrics: Metrics, settings: Settings, name: str) -> str | None:
    """Return the problem of the model called `name` and a remedy, or None if it has no problem."""
    is_blurred = (
        settings.experiment != "crecer"
        and metrics.in_focus is not None
        and metrics.in_focus < MIN_DETAIL_COVERAGE
    )
    if not metrics.poor and not is_blurred:
        return None
    can_add_laplacian = settings.rule.filters == ARTICLE_RULE.filters and not settings.parent
    if can_add_laplacian and settings.recipe.steps >= FAST.steps:
        remedy = (
            f"Train it again with {format_option('laplacian', True)}, which learns a hard figure far better."
        )
    elif settings.recipe.steps < FAST.steps:
        steps = max(FAST.steps, 2 * settings.recipe.steps)
        options = f"{format_option('recipe', 'fast')} {format_option('steps', steps)}"
        remedy = f"Train for longer, with {options}."
    else:
        remedy = (
            f"Train it further with {format_option('parent')} {quote_argument(name)}, or try another "
            f"{format_option('seed')}, {format_option('hidden', 2 * settings.hidden)}, or an image with "
            "thicker shapes (`nca target` shows the target)."
        )
    if not metrics.poor:
        return f"Parts of the figure stay blurred, because their cells do not converge. {remedy}"
    return f"This model is poor: {metrics.poor}. {remedy}"
