# flexmix's side of the comparison: `Rscript flexmix.R FAMILY CSV K SEED` regresses y on the other columns. It prints
# the seconds of an iteration, then the seconds and the log-likelihood of the default fit.
suppressMessages(library(flexmix))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[2])
timed <- function(control) {
  set.seed(as.integer(arguments[4]))
  model <- FLXMRglm(family = arguments[1])
  seconds <- system.time(fit <- flexmix(y ~ ., rows, k = as.integer(arguments[3]), model = model, control = control))
  c(seconds[["elapsed"]], fit@logLik, fit@iter)
}
steps <- function(count) timed(list(iter.max = count, tolerance = 1e-300, minprior = 0))
invisible(steps(2))
difference <- steps(22) - steps(2)
cat(difference[1] / difference[3], format(timed(list())[1:2], digits = 15))
