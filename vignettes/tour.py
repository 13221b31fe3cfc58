"""The four headline functions on textbook data."""

from npformula import cv_glm, data, glm, loess, multinom, polr, r_print, set_seed

Auto, Chile, WVS = data("Auto"), data("Chile"), data("WVS")

print(loess("mpg ~ horsepower", Auto, span=0.5), end="\n\n")
print(multinom("vote ~ statusquo + sex", Chile).summary(), end="\n\n")
print(polr("poverty ~ gender + country", WVS).summary(), end="\n\n")

print("Ten-fold cross-validation error for polynomials of degree 1 to 10:")
set_seed(17)
r_print([cv_glm(glm("mpg ~ poly(horsepower, i)", Auto), K=10).delta[0] for i in range(1, 11)])
