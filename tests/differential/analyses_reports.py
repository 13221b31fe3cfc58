from tests.differential.tools import pick, random_frame, random_terms

NUMBERS = "t <- as.data.frame({}); words(setdiff(names(t), '.rownames')); values(t[sapply(t, is.numeric)])"
OURS = "t = {}; words(t.columns); values(t.select_dtypes('number'))"


def generate(random):
    model, response, family = pick(
        random,
        ("lm", "y", ""),
        ("lm", "y", ""),
        ("glm", "binary", ", family = binomial"),
        ("glm", "count", ", family = poisson"),
        ("glm", "count", ", family = quasipoisson"),
    )
    verb = pick(random, "tidy", "tidy", "glance", "augment", "augment")
    terms = pick(random, "a", "a + b", "a * f", "f * g + b") if verb == "augment" else random_terms(random)
    weights = pick(random, "", "", "w")
    options = {
        "tidy": ["", ", conf.int = TRUE", ", conf.int = TRUE, conf.level = 0.8", ", exponentiate = TRUE"],
        "glance": [""],
        "augment": ["", ", se_fit = TRUE", ", newdata = e"]
        + (
            [", interval = 'confidence'"]
            if model == "lm"
            else [", type.predict = 'response'", ", type.residuals = 'pearson'"]
        ),
    }
    target, option = pick(
        random, ("fit", pick(random, *options[verb])), ("anova(fit)" if verb == "tidy" else "fit", "")
    )
    python_option = option.replace("TRUE", "True").replace("conf.", "conf_").replace("type.", "type_")
    return random_frame(random, rows=pick(random, 75, 150), scales=(1, 100)).then(
        f"library(broom); e <- d[1:5, ]; fit <- {model}({response} ~ {terms}, data = d{family}{weights and ', weights = w'})\n"
        + NUMBERS.format(f"{verb}({target}{option})"),
        f"e = d.head(5); fit = {model}('{response} ~ {terms}', d{family}, weights={weights or None!r})\n"
        + OURS.format(f"{verb}({target}{python_option})"),
        "numbers",
        1e-5,
    )
