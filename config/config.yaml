# The demo: a simulated subscription business, as its billing system would export it.
title: "Demo: a simulated subscription business"
data:
  simulate: {customers: 4000, seed: 123, scenario: business}
  id: Customer id
  start_date: Start date
  end_date: End date
  notice_date: Notice date
  as_of: 2025-06-30
  cause: Cancel reason
  revenue: Seat price
  quantity: Seats
  interval: Contract
  currency: USD
groups: [Contract, Plan, Channel, Payment method]
horizons: [3, 12, 24]
model:
  covariates: [Plan, Channel, Payment method, Seats]
  strata: [Contract]
  reference: {Plan: Starter, Channel: Search, Payment method: Card}
forecast: {horizon: 6, rank_by: revenue}
profiles:
  Monthly, from paid social: {Contract: Monthly, Channel: Paid social}
  Annual, from a referral: {Contract: Annual, Channel: Referral}
