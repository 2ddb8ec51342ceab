# The bare numbers of a churn analysis, without a report: Rscript whole_run.R CSV. Prints the coefficients.
library(survival)
customers <- data.table::fread(commandArgs(trailingOnly = TRUE)[1], data.table = FALSE)

model <- reformulate(grep("^x", names(customers), value = TRUE), "Surv(days, churn)")
fit <- coxph(model, customers, x = TRUE)
ph <- cox.zph(fit)
pairs <- concordance(fit)
overall <- survfit(Surv(days, churn) ~ 1, customers)
curves <- survfit(Surv(days, churn) ~ x11, customers)
logrank <- survdiff(Surv(days, churn) ~ x11, customers)
baseline <- basehaz(fit)
influence <- residuals(fit, "dfbeta")
cat(sprintf("%.17g", coef(fit)), "\n")
