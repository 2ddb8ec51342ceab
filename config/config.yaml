# The demo: a simulated subscription business, as its billing system would export it.
title: "Demo: a simulated subscription business"
data:
  simulate: {customers: 4000, seed: 123, scenario: business}
  id: customer_id
  start_date: start_date
  end_date: end_date
  notice_date: notice_date
  as_of: 2025-06-30
  cause: cancel_reason
  revenue: seat_price
  quantity: seats
  interval: contract
  currency: USD
groups: [contract, plan, channel, payment_method]
horizons: [3, 12, 24]
model:
  covariates: [plan, channel, payment_method, seats]
  strata: [contract]
  reference: {plan: Starter, channel: Search, payment_method: Card}
forecast: {horizon: 6}
profiles:
  Monthly, from paid social: {contract: Monthly, channel: Paid social}
  Annual, from a referral: {contract: Annual, channel: Referral}
