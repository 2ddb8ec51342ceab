# The exports of billing systems. A file is one of them when it has a column for each key under `needs`.
# Each key lists the names that its column may have, the best first. Case, spaces and punctuation do not matter.
# Only the amounts named here are taken for revenue, since the systems' APIs and warehouse tables count in cents.

- name: Stripe's subscriptions
  rows: subscriptions
  needs: [id, start_date, end_date, period_end, cancel_at_period_end]
  ends_are_past: true
  # The API calls its cents `amount` too. Only the dashboard has this column, and whole units.
  amounts_need: [Ended At (UTC)]
  columns:
    id: [Customer ID, customer]
    start_date: [Start Date (UTC), start_date, Start (UTC), Created (UTC), created]
    end_date: [Ended At (UTC), ended_at]
    notice_date: [Canceled At (UTC), canceled_at]
    paid_from: [Trial End (UTC), trial_end]
    period_end: [Current Period End (UTC), current_period_end]
    cancel_at_period_end: [Cancel At Period End]
    revenue: [Amount]
    quantity: [Quantity]
    interval: [Interval]
    interval_count: [Interval Count]
  ignore:
    # `paused` is a trial that ended without a means of payment.
    - {columns: [Status], values: [incomplete, incomplete_expired, trialing, paused]}
  # Every retry failed, but the subscription has no end.
  doubtful: {columns: [Status], value: unpaid}

- name: Chargebee's subscriptions
  rows: subscriptions
  needs: [id, start_date, end_date, period_end]
  columns:
    id: [customers.id, subscriptions.customer_id, customer_id]
    # `activated_at` moves when a subscription is reactivated.
    start_date: [subscriptions.started_at, started_at, subscriptions.created_at]
    end_date: [subscriptions.cancelled_at, cancelled_at]
    notice_date: [subscriptions.cancel_schedule_created_at, cancel_schedule_created_at]
    paid_from: [subscriptions.trial_end, trial_end]
    period_end: [subscriptions.current_term_end, current_term_end]
    revenue: [subscriptions.plan_unit_price, subscriptions.plan_amount]
    quantity: [subscriptions.plan_quantity]
    interval: [subscriptions.billing_period_unit]
    interval_count: [subscriptions.billing_period]
  ignore:
    - {columns: [subscriptions.status, status], values: [future, in_trial]}

- name: Recurly's subscriptions
  rows: subscriptions
  needs: [id, start_date, end_date, notice_date]
  columns:
    id: [account_code]
    start_date: [activated_at]
    # A `canceled` subscription runs on until it expires.
    end_date: [expires_at]
    notice_date: [canceled_at]
    paid_from: [trial_ends_at]
    period_start: [current_period_started_at]
    period_end: [current_period_ends_at]
    revenue: [total_recurring_amount, unit_amount]
  ignore:
    - {columns: [state], values: [future, pending, failed]}

- name: RevenueCat's transactions
  rows: payments
  needs: [id, date, end_date]
  columns:
    id: [rc_original_app_user_id]
    date: [start_time]
    # Unlike `end_time`, it allows for refunds and the stores' grace periods.
    end_date: [effective_end_time, end_time]
    revenue: [price_in_usd]
    interval: [product_duration]
  ignore:
    - {columns: [is_trial_period], values: ["true", t]}
    - {columns: [is_sandbox], values: ["true", t]}
    - {columns: [is_auto_renewable], values: ["false", f]}
    - {columns: [store], values: [promotional]}
    - {columns: [ownership_type], values: [family_shared]}
