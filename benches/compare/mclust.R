# mclust's side of the comparison: `Rscript mclust.R sweep|bootstrap CSV K REPLICATES` prints the
# seconds taken and the best BIC, on our scale (lower is better).
suppressMessages(library(mclust))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[2])
set.seed(1)
if (arguments[1] == "sweep") {
  seconds <- system.time(table <- mclustBIC(rows, verbose = FALSE))[["elapsed"]]
  cat(seconds, format(-max(table, na.rm = TRUE), digits = 15))
} else {
  fit <- Mclust(rows, G = as.integer(arguments[3]), modelNames = "VVV", verbose = FALSE)
  seconds <- system.time(MclustBootstrap(fit, nboot = as.integer(arguments[4]), verbose = FALSE))[["elapsed"]]
  cat(seconds, -fit$bic)
}
