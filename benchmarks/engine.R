# Times R's survival, and prints what engines.py does: Rscript engine.R DATA_DIR REPEATS
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)

column <- function(name) {
  path <- file.path(arguments[1], name)
  if (file.exists(path)) readBin(path, "double", file.size(path) / 8)
}

timed <- function(task, work, answer) {
  seconds <- c()
  while (length(seconds) < as.integer(arguments[2]) && sum(seconds) < 20) {
    result <- NULL
    seconds <- c(seconds, system.time(result <- work())[["elapsed"]])
  }
  cat(task, min(seconds), sprintf("%.17g", answer(result)), "\n")
  invisible(result)
}

event <- column("event")
X <- matrix(column("X"), nrow = length(event), byrow = TRUE)
entry <- column("entry")
stratum <- column("strata")
y <- if (is.null(entry)) Surv(column("duration"), event) else Surv(entry, column("duration"), event)
model <- if (is.null(stratum)) y ~ X else y ~ X + strata(stratum)

# Keeping X spares cox.zph from building it again.
fit <- timed("fit", function() coxph(model, x = TRUE), function(fit) c(coef(fit), sqrt(diag(vcov(fit)))))
# cox.zph takes time in proportion to strata x events.
if (is.null(stratum) || length(event) <= 1e5) {
  timed("ph", function() cox.zph(fit, terms = FALSE), function(test) test$table["GLOBAL", "chisq"])
}
timed("concordance", function() concordance(fit), function(found) c(found$concordance, sqrt(found$var)))
