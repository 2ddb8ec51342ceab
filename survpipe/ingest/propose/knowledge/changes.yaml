# A log of changes. The lines are written as in names.yaml, and may match any words of a value.

# What a kind of row means. The first entry that matches decides, and the rows' order must bear it out.
kinds:
  one_off: |
    (?:set up|installation|activation|joining|initiation|enrol*|registration|sign up|late|cancel*|termination) (?:fee|charge)s?|^set up$|^installation$|onboarding|implementation|one (?:off|time)|non recurring|refund*|credit(?! card)|prorat*
  neutral: |
    fail*|declin*|charge back|disput*|dunning|retry|billing issue|past due|overdue|grace|will|upcoming|reminder|test|transfer
    (?:cancel*|churn) (?:request*|schedul*|pending|notice|flow|page|survey|intent|click*|risk)|(?:request*|schedul*|pending) cancel*|non renewing|auto renew*
    (?:order|booking|invoice|item|card|coupon|discount|add on|seat|ticket|session|task|project|method|source|intent)s? (?:\w+ )?(?:cancel*|expir*|delet*|remov*|creat*|start*|end*|closed|open*|activat*|updat*)
    log ?(?:in|out)|logged|sign(?:ed)? (?:in|out)|visit*|view*|click*|session|usage|feature|support|ticket|e mail|contact*|survey|^customer (?:created|updated)$
  converts: |
    (?<!not\s)(?<!non\s)convert*|conversion|trial to paid
  trial: |
    trial*|incomplete
  returns: |
    re activat*|re subscri*|re start*|re join*|reinstat*|re enrol*|win back|won back|resurrect*|resum*|un paus*|un cancel*|return*|reaktiv*|réactiv*|reativ*
  pauses: |
    paus*|on hold|frozen|freez*|suspen*
  ends: |
    (?<!partial\s)(?:cancel*|churn*)|terminat*|unsubscri*|deactivat*|expir*|delet*|end|ended|lapse*|left|leave|exit*|quit|lost|closed?|stop*|inactive|disconnect*|resign*|attrition|(?:not|non) renew*|*kündig*|résili*|baja|отмена|отток|解約*|退会*|해지*
  changes: |
    up grad*|down grad*|expan*|contraction|up sell*|cross sell*|down sell*|chang*|switch*|updat*|increas*|decreas*|migrat*|amend*|partial|add on|seats?
  renews: |
    renew*|recurring|rebill*|payment|paid|charge*|invoice*|billed|billing|retained
  starts: |
    sign(?:ed)? up|start*|new|subscrib*|creat*|activ*|join*|initial|begin*|enrol*|regist*|acqui*|open*|hire*|purchas*|^subscription$|alta|anmeldung|inscri*|가입*|入会*

# Kinds of row that lower the revenue.
downward: |
  down grad*|contraction|decreas*|down sell*|reduc*|partial|free
# Kinds of row, and names of amounts, from systems whose APIs count in cents: Stripe, ChartMogul and Chargebee.
cents: |
  ^customer subscription|^active (?:start|end)$|^new biz$
  ^activity (?:mrr|arr)|(?:plan|unit) amount|plan unit price

# The names of columns.
kind: |
  event|action|movement|change|lifecycle
event: |
  event
effective: |
  effective(?! end| to| until)
subscription: |
  (?:subscription(?: item)?|sub|contract|policy|original transaction) (?:id|key|number|no|uuid)|^subscription$|^product(?: id| name)?$
before: |
  old|before|prev*|prior|from|former
after: |
  new|after|to|current|ending
difference: |
  delta|change|diff*|movement|impact
