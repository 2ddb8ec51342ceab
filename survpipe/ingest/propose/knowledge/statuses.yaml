# What a status means. Each line is a regular expression, as in names.yaml, that must match the value's first words.
# A value that is not here is judged by the dates, or asked about.

"yes": |
  (?:1|true|yes|y|t|ja|wahr|oui|vrai|s[ií]|sim|tak|да|是|예)$
"no": |
  (?:0|false|no|n|f|nein|falsch|non|faux|não|nie|нет|否|아니오)$
active: |
  active|akti[vf]|actif|activ[oa]|ativ[oa]|current|stay*|joined|existing|retain*|live|alive|subscribed|employed|working|in force
  past due|overdue|(?:in )?grace|non renewing|pending cancel*|(?:not?|non) (?:churn|cancel)*|renewed|reactivated|censored|at risk
paused: |
  paused?|on (?:hold|leave)|leave of absence|frozen
changed: | # still a customer, on another plan
  upgraded?|downgraded?|changed|switched(?! to)|replaced|superseded|expansion|contraction
churned: |
  (?:in)?voluntar*|churn*|cancel*|attrit*|terminat*|exit*|left|quit|resigned|unsubscribed|deactivat*|disconnected|deleted|drop*
  inactive|inaktiv|inactif|inactiv[oa]|inativ[oa]|not active|closed|lost|ended|expired|former|lapsed|dead|*kündig*|résili*|baja
  (?:not|non) (?:retained|renewed|subscribed)|retired|fired|dismissed|laid off|surrendered|(?:un|non )?regrett*|desligad[oa]|demitid[oa]|(?:tidak|non) aktif
censored: |
  completed|matured|graduated|transferred|migrated|merged|death|deceased
unpaid: |
  trial(?!\w{0,3} conver)*|(?:in|free) trial|incomplete*|future|draft|void*|failed|(?:soft |hard )?declin*|uncollectible|not paid|never paid|test|(?:pending|awaiting)(?: activation)?$
pending: | # before the first payment, or before the next
  (?:pending|awaiting)$
failed: | # before the first payment, or after many
  (?:payment )?fail*|(?:soft |hard )?declin*|non payment|refunded|charge back
unknown: |
  (?:unknown|unk|undefined|unspecified|invalid*|error|missing|not (?:a date|available|known)|tbd)$
trial: |
  (?:free )?trial$
# Plans and tiers, in any column. Prices and churn must bear them out, unless the words leave no doubt.
never_paying: |
  (?:free )?trial (?:only|expired|lapsed)|(?:expired|unconverted) trial|(?:never|not|non) (?:paid|paying|converted)$|unconverted
free: |
  free(?: (?:plan|tier|user|account|member|version|forever|with ads))?$|freemium|gratis|gr[áa]tu[ií]t[oae]?$|kostenlos|(?:prospect|no plan|no subscription)$
trying: |
  (?:free |\d+ days? (?:free )?)?trial(?: (?:plan|user|account|\d+ d*))?$|trial*ing$|demo$
# In a log of payments or orders.
settled: |
  paid|succe*|complete*|settled|captured|approved|posted|collected|ok|delivered|shipped|partial*|late|renew*|trial conver*
unsettled: |
  open|unpaid|pending|past due|overdue|payment due|refund*|charge back|disputed|cancel*|reversed|returned|error|rejected|fail*
shipped: |
  shipped|delivered|dispatched
awaited: |
  (?:pending|processing|placed|in transit)$
