from tests.differential.tools import pick, random_frame


def columns(random, names, most):
    chosen = [str(name) for name in random.choice(names, random.integers(2, most + 1), replace=False)]
    return f"d[c({str(chosen)[1:-1]})]", f"d[{chosen}]"


def random_summary(random):
    if random.random() < 0.5:
        r, py = columns(random, ["a", "b", "u", "f", "g", "w", "y", "positive", "count", "grade", "high", "many"], 8)
        options = pick(random, "", "", ", digits = 2", ", digits = 6", ", maxsum = 3")
    else:
        name = pick(random, "a", "b", "f", "count", "positive", "high", "many")
        r, py = f"d${name}", f"d['{name}']"
        options = pick(random, "", ", maxsum = 4") if name in ("f", "many") else pick(random, "", "", ", digits = 3")
    setup = (
        "d$high <- d$b > 1; d$many <- factor(d$u)",
        "d['high'] = d['b'].astype('Float64') > 1; d['many'] = factor(d['u'])",
    )
    return f"{setup[0]}; summary({r}{options})", f"{setup[1]}; summary({py}{options})"


def random_table(random):
    names = [str(name) for name in random.choice(["f", "g", "grade", "w"], random.integers(1, 4), replace=False)]
    if random.random() < 0.5:
        use = pick(random, "no", "ifany", "always")
        r, py = f"table(d[c({str(names)[1:-1]})], useNA = '{use}')", f"table(d[{names}], use_na='{use}')"
    else:
        formula = f"{pick(random, '', 'count', 'y', 'b')} ~ {' + '.join(names)}"
        r, py = f"xtabs({formula}, d)", f"xtabs('{formula}', d)"
    margin = random.integers(1, len(names) + 1)
    tool = pick(random, "{}", "prop.table({})", f"prop.table({{}}, {margin})", f"margin.table({{}}, {margin})")
    flat = (
        f"ftable({{}}, row.vars = {margin})" if len(names) > 1 else "{}"
    )  # R would count the counts of a one-way table
    tool = pick(random, tool, tool, "addmargins({})", flat, "as.data.frame({})")
    return tool.format(r), tool.replace(".", "_").format(py)


def random_correlation(random):
    r, py = columns(random, ["a", "b", "u", "w", "y", "count", "binary"], 4)
    r, py = pick(random, (r, py), (r, py), (f"{r}, d[c('b', 'positive')]", f"{py}, d[['b', 'positive']]"))
    name, method = pick(random, "cor", "cor", "cov"), pick(random, "pearson", "spearman", "kendall")
    use = pick(random, "everything", "complete", "pairwise" if name == "cor" or method == "pearson" else "na.or")
    options = f"use = '{use}', method = '{method}'"
    return f"{name}({r}, {options})", f"{name}({py}, {options})"


def random_quantiles(random):
    name, kind = pick(random, "a", "b", "u", "count"), random.integers(1, 10)
    shares = str([round(float(share), int(random.integers(1, 4))) for share in random.random(random.integers(1, 9))])
    return (
        f"quantile(d${name}, c({shares[1:-1]}), na.rm = TRUE, type = {kind})",
        f"quantile(d['{name}'], {shares}, na_rm=True, type={kind})",
    )


def random_basis(random):
    call = pick(random, "poly({}, 3)", "bs({}, df = 5)", "bs({}, df = 4, degree = 2)", "ns({}, df = 3)")
    if random.random() < 0.3:
        r, py = columns(random, ["a", "b", "u", "y"], 3)
        center = pick(random, True, False)
        return f"scale(head({r}), {str(center).upper()})", f"scale({py}.head(6), {center})"
    return (
        f"basis <- {call.format('d$y')}; values(basis[1:5, ], predict(basis, c(0, 0.5)))",
        f"basis = {call.format('d.y')}; values(basis.iloc[:5], predict(basis, [0, 0.5]))",
        "values",
    )


def generate(random):
    tool = pick(random, *[random_summary, random_table] * 2, random_correlation, random_quantiles, random_basis)
    return random_frame(random, scales=(1e-6, 0.01, 1, 100, 1e5)).then(*tool(random))
