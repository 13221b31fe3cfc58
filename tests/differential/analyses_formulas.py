from tests.differential.tools import pick, random_frame

VARIABLES = ["a", "b", "f", "g", "ordered(grade)", "I(u > 3)", "poly(u, 2)", "cut(u, 3)", "bs(a, df = 4)", "factor(w)"]


def random_structure(random, depth):
    if depth == 0 or random.random() < 0.25:
        return pick(random, *VARIABLES)
    left, right = random_structure(random, depth - 1), random_structure(random, depth - 1)
    return pick(
        random, "{} + {}", "{} + {}", "({}) * ({})", "({}):({})", "({}) / ({})", "({}) %in% ({})", "({} + {})^2"
    ).format(left, right)


def generate(random):
    formula = f"y ~ {random_structure(random, 2)}{pick(random, '', '', ' - 1', ' - f', ' + 0 - a:b')}"
    return random_frame(random).then(
        f"X <- model.matrix({formula}, d); words(colnames(X)); values(colSums(abs(X)))",
        f"X = model_matrix('{formula}', d); words(X.columns); values(X.abs().sum())",
        "values",
    )
