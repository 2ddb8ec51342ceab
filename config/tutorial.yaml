# The tutorial: 1,000 simulated customers without dates, whose true hazard ratios are known.
title: "Tutorial: churn among simulated subscribers"
data:
  simulate: {customers: 1000, seed: 123, scenario: clean}
  id: customer_id
  duration: tenure
  event: churn
  revenue: monthly_charges
  currency: $
groups: [contract_type, service_plan]
horizons: [6, 12, 24]
model:
  covariates: [contract_type, service_plan, monthly_charges]
  reference: {contract_type: Annual, service_plan: Basic}
  per: {monthly_charges: 10}
profiles:
  Monthly, Basic: {contract_type: Monthly, service_plan: Basic}
  Annual, Premium: {contract_type: Annual, service_plan: Premium}
