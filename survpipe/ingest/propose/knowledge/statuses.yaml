# What a status means. Each line is a regular expression, as in names.yaml, that must match the value's first words.
# A value that is not here is judged by the dates, or asked about.

"yes": |
  (?:1|true|yes|y|t|ja|wahr|oui|vrai|s[ií]|sim|tak|да|是|예)$
"no": |
  (?:0|false|no|n|f|nein|falsch|non|faux|não|nie|нет|否|아니오)$
active: |
  active|aktiv|actif|activ[oa]|ativ[oa]|current|stay*|joined|existing|retain*|live|alive|subscribed|employed|working|in force
  past due|overdue|(?:in )?grace|non renewing|pending cancel*|(?:not?|non) (?:churn|cancel)*|renewed|reactivated|censored|leave of absence
  paused?|on (?:hold|leave)|frozen|at risk
churned: | # a change of plan ends a row too, and joining it to the next shows that nobody left
  (?:in)?voluntar*|churn*|cancel*|attrit*|terminat*|exit*|left|quit|resigned|unsubscribed|deactivat*|disconnected|deleted|drop*
  inactive|inaktiv|inactif|inactiv[oa]|inativ[oa]|not active|closed|lost|ended|expired|former|lapsed|dead|*kündig*|résili*|baja
  upgraded?|downgraded?|changed|switched|replaced|superseded
censored: |
  completed|matured|graduated|transferred|migrated|merged
unpaid: |
  trial*|in trial|incomplete*|future|draft|void*|failed|(?:soft |hard )?declin*|uncollectible|not paid|never paid|test
# In a log of payments or orders.
settled: |
  paid|succe*|complete*|settled|captured|approved|posted|collected|ok|delivered|shipped|partial*|late|renew*
unsettled: |
  open|unpaid|pending|past due|overdue|payment due|refund*|charge back|disputed|cancel*|reversed|returned|error|rejected|fail*
