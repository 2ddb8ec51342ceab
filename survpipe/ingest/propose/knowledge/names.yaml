# What a column's name hints at. Values decide; these hints only choose among the columns whose values fit.
#
# Each entry lists lines from the most telling to the least. A line is a regular expression that must match whole words
# of the name, in lower case. A space in it is optional, and * stands for any letters.

customer: |
  ^(?:customer|cust|client|user|member|subscriber|employee|emp|patient|player|donor|student|kunden?|cliente)s? (?:unique )?(?:id|key|number|no|nr|num|nummer|uuid|ref|code)$|^(?:id|code|num) (?:de |del |do )?(?:client*|klient*|customer|user|usuario)$|^msno$
  (?:customer|cust|client|user|member|subscriber|account|acct|company|org|organi[sz]ation|tenant|workspace|business|policy holder) (?:id|key|number|no|uuid|code)|^(?:customer|client|user|member|subscriber|account|employee|cliente|kunde|usuario|uid|cid)$
  (?:customer|client|user|account) (?:e mail|name)|^e mail(?: address)?$
person: | # stays the same for one person, and tells them from most others
  ^(?:(?:customer|cust|client|member|subscriber|employee|emp|patient|student|full|first|last|given|family|sur|fore|vor|nach) )+name$|^(?:apellidos?|sobrenome|pr[ée]nom)$
  ^(?:name|nombre|nome|nom|date of birth|birth date|birth day|dob)$
key: |
  ^id$|^uuid$
  *id$|uuid|^id|(?:key|number|no|nr|ref)$|^phone$
agreement: | # an id of which a customer may have several
  subscription|sub|contract|policy|membership
not_a_customer: |
  zip*|post*|plz|product|plan|price|sku|item|store|shop|branch|agent|manager|campaign|coupon|city|region|county|area|category|paid|valid|void|android|prepaid|postpaid
code: |
  code|zip|zipcode|postcode|plz|id|^(?:city|town|region|state|province|district|county|country|branch|store|department|occupation|channel)$
cluster: |
  cluster*|segment*
coordinate: |
  latitude|longitude|lat|lon|lng

date: |
  *date*|*datum|timestamp|ts|dt|fecha|data|(?:at|on|time|created|since|utc|day|month|period)$|^(?:start|end|cancell?ed)$
start: |
  sign(?:ed)? up*|*join*|*hire*|hiring|subscribed|(?:customer|member) since|enrol*|acqui*|onboard*|doj|eintritt*|alta|admiss[ãa]o|contrata[cç]*|ades[ãa]o|cadastro|ingreso|embauche|adh[ée]sion|bergabung|가입*|注册*|入会*|入职*|入社*
  start*|begin*|*beginn|d[ée]but|inicio|início|entrada|entr[ée]e|masuk|mulai|rozpocz*|activ(?:at*|e from)|effective|issued?|inception|开始*|開始*
  creat*|regist*|open*|from|since|first
end: |
  ended|churn*|terminat*|term(?= date| dt|$)|attrition|exit*|left|leav*|last working|resign*|separat*|unsubscrib*|deactivat*|delet*|lapse*|drop out|disconnect*|baja|demiss[ãa]o|desligamento|egreso|cese|austritt*|해지*|流失*|退会*|离职*|退職*
  cancel*|*kündig*|résili*|rezygnac*|解約*
  end(?:e|s|date|datum|time)?|*ende|fin|fim|t[ée]rmino|sa[ií]da|salida|sortie|keluar|closed?|closure|stop*|until|to|expir*|结束*|終了*
notice: |
  notice|cancel*|*kündig*
  request*
trial_end: |
  trial (?:end*|until|to|expir*)|convert*|conversion|paid (?:from|since)
first_payment: |
  ^paid (?:date|at|on|since)$|^date paid$|first (?:paid|payment)
conversion: |
  convert*|conversion
activation: |
  activat*
period_end: |
  (?:period|term|cycle) (?:end*|to|until)|paid (?:through|until|to)|next (?:billing|renewal|payment)*|renewal*|renews
renewed: | # as a name or as a value
  renewed
renewal: |
  renew*
at_period_end: |
  cancel* at (?:period|term) end|cancel* at end*|non renewing|pending cancel*|cancel* scheduled|scheduled cancel*
last_seen: |
  last|latest|recent|status (?:updat*|chang*|modif*|date)
happened: | # a day that cannot lie after the export
  last|latest|updat*|modif*|report*|snapshot|as of|extract*|export*|notice
aside: | # a date that is neither the start nor the end
  birth*|dob|born|geburt*|nacimiento|trial|current|next|due|renew*|schedul*|(?<!status\s)(?:updat*|modif*)|upgrad*|downgrad*|promot*|review|complain*|ticket|contact*|ship*|deliver*|refund*|verif*|pause*|card|convert*|conversion
activity: |
  order*|purchas*|pay*|paid|invoice*|bill*|transac*|charge*|visit*|login|log in|session|event|activ(?:e|ity)|usage|seen|trip|watch*|access*|interaction
billing: |
  order*|purchas*|pay*|paid|invoice*|bill*|transac*|charge*
period: |
  period|invoice|billing|service

tenure: |
  *tenure*|tenu[er]*|anciennet[ée]|antig*|vertragsdauer|kundendauer|seniority|permanencia|permanência|anzianit[àa]|стаж|staż
  (?:(?:day|week|month|year)s? (?:at|with|as|on|in|of|since|after)|time (?:with|as|since)) (?:a )?(?:the )?(?:company|customer|client|member|subscriber|us|book|service|sign up|join*|subscription|onboard*|regist*|enrol*|hire)|(?:account|subscription|membership|customer|service|exit|employment) (?:length|duration|lifetime|months|weeks|days|years)(?! value)|(?:account|subscription|membership) age|(?:length|time) (?:of|spend|spent) (?:service|company|relationship)
  ^(?:duration|lifetime|lifespan|survival|surv|follow up|(?:time|(?:day|week|month|year)s) (?:to|until) (?:churn|event))(?: time)?(?: in)?(?: (?:day|week|month|year)s?)?$
  ^(?:time|t|t?stop|futime|(?:day|week|month|year)s?|stag|vintage)$
# Any other name is a tenure's if it joins a length or a period to a word of belonging, with only fillers beside them.
tenure_word: |
  tenure|antig*|anciennet[ée]
length: |
  length|duration|life(?:time|span)?|age|tempo|tiempo|dura[cç]*|dur[ée]e|durata|dauer|laufzeit|lama|срок|s[üu]re*
belonging: |
  customer|client*|kunden?|member*|miembro|subscri*|account|workspace|user|policy|company|compa[nñ][íi]a|empresa|entreprise|organi[sz]ation|employ(?:ed|ment)|relationship|relacionamento|active|ativo|activo|retained|stayed|platform|bank|network|insured|enrol*|assinatura|contrato|suscri*|abonn*|casa|conta|cuenta|compte|berlangganan|abonelik|[üu]yelik|подписки
contract: |
  account|workspace|subscription|membership|policy
age: |
  age|edad|idade|alter|возраст
filler: |
  n|no|num|number|of|in|as|at|on|with|being|a|the|our|us|total|de|del|da|do|la|como|comme|als|en|em|na|con|com
not_a_time: | # never offered as the tenure
  ^(?:(?:customer|client|user|member|employee|issue|entry) )?(?:age|edad|idade|alter)$|salary|income|wage|clv|ltv|cltv|balance|credit|debit|score|rating|pct|percent*|ratio|rate|count|avg|average|dist*|total|spend|limit|level|term|satisf*|trips|calls|tickets|orders|visits|logins|sessions|purchases|daily|weekly|monthly|annual|yearly|per
  ^(?:sign up|join*|enrol*|start|hire|cancel*|churn|exit|end|birth) (?:month|day|quarter)$
silence: | # the time since a customer was last seen
  recency|since (?:the )?last|(?:inactiv*|idle) (?:day|week|month)s?|(?:day|week|month)s? (?:inactive|idle)|last \w+ days|dias (?:sem|sin|desde)
entry: |
  ^(?:entry|from|t?start|first seen)(?: time| tenure)?$
gone_by: | # the tenure at which a customer was first seen to be gone
  (?:gone|left|churn*|cancel*|lost|lapsed|ended) (?:by|before)|first (?:seen )?(?:gone|absent|missing|inactive)
  gone|upper|right|churn*|cancel*|left
count: |
  ^(?:n|count|cnt|freq|frequency|customers|subscribers|users|accounts|members|anzahl)$|^(?:n|num|number|no|count)(?: of)? (?:customers|subscribers|users|accounts|members)$|^(?:customer|subscriber|user|account|member) count$

left: | # yes means that the customer left
  *churn*|cancel*|attrition|attrited|terminat*|exit(?:ed)?|left|leaver?|quit|resigned|drop(?:ped)? out|lapsed?|unsubscribed|deactivat*|*kündig*|résili*|abandon*|evasi*|baja|turnover|desist*|deserci*|fuga|d[ée]part|abgewandert|отток|ушел|离职*|closed|lost|해지*|이탈*|流失*|解約*
  inactive
  ^(?:e|event|event observed|observed|dead|died|death)$
stayed: | # yes means that the customer is still there
  (?:not?|non|never|un) (?:churn|cancel)*|^(?:is |still )?(?:active|aktiv|actif|activo|ativo|retained|stayed|renewed|survived|alive|subscribed|enabled|censored)(?: flag| status| customer| subscription)?$|^renewal status$|^(?:is |was |still )?(?:retained|stayed|survived) (?:at |after |for |to )?(?:\d+ (?:[dwmy]|mo|(?:day|week|month|year)s?)|(?:[dwmy]|day|week|month|year) \d+)(?: flag)?$
of_the_next_bill: | # a status of this, and not of the customer
  renew*|payment|billing|invoice
neutral: | # words that do not change what the yes of `churned` means
  is|has|was|did|have|flag|fl|f|status|label|value|ind|indicator|bin|binary|bool|yn|y|n|yes|no|num|numeric|event|observed|target|actual|real|true|outcome|result|class
  customer|client|user|member|employee|account|subscription|company|service|bank|the|or|not|drop|dropped|out|\d+
window: | # as in `churned_next_30d`
  will|next|within|in|last|this|future|pr[óo]xim*|\d+ ?(?:[dm]|days)|(?:day|week|month|quarter|year)s?|d[ií]as|mes|meses
ahead: |
  will|next|future|pr[óo]xim*
status: |
  stat(?:us|ut)|^state$|(?:subscription|account|customer|payment|invoice) state|estado|outcome
not_the_outcome: |
  gender|sex|sexo|complain*|ticket|marital|reason|category|risk|score|predict*|prob*|pending|period|request*|free|fee|can|will|previous*|prior|count|orders?|rate|device|loan|credit|home|residen*|social|loyalty|visa|weeks?|months?|days?
history: | # about an earlier time, or about the contract's terms
  previous*|prior|past|fee|free|policy|can|orders?
reason: |
  (?:churn|cancel*|exit|terminat*|leav*) (?:category|type)|cause
  reason|*grund|motif|motivo
trial: |
  ^(?:is |was |in |on )?(?:free )?trial(?: only| user| account)?$
unpaid: | # yes means that the row was not paid for
  ^(?:is |was )?(?:payment )?(?:trial|sandbox|test|refunded|void|voided|failed)$
paid: | # the first line is about the customer, and the second may be about one bill
  ^(?:is |has |ever )?(?:paid|paying) (?:tier|plan|user|customer|subscriber|member|account)$|^(?:is |has |trial )?converted(?: to paid| flag)?$|^ever paid$|^is paying$
  ^(?:is |was )?(?:subscription |invoice |payment )?(?:paid|success*)$
plan: |
  plans?|plano|tier|package|paket|tarif*|edition|^(?:subscription|membership|abo|assinatura|suscripci*)$|(?:subscription|sub|membership|member|account|user|customer|licen[cs]e|contract) (?:type|level|name)
not_a_plan: |
  risk|score|value|health|engagement|usage|city|income

revenue: |
  mrr|monatsbeitrag|(?:monthly|recurring|month) (?:recurring |subscription |plan )?(?:charges?|fees?|revenue|price|amount|bill*|spend|cost|premium|payment|subscription|dues|value)*|(?:fee|price|cost|revenue|charge)s? (?:per month|monthly)|arpu|mensali[dt]*|mensualidad|(?:cargo|cuota|pago|gasto|factura|valor|tarifa|cobran[cç]a|montant|frais)s? mensu?[ae]l*|premium (?:monthly|per month)
  arr|(?:subscription|plan|membership|annual|yearly) (?:cost|amount|price|fees?|premium|value)
  revenue|fee|price|amount|^(?:cost|charges?|premium|total|paid|sum|value)(?: [a-z]{3})?$|betrag|preis|prix|montant|precio|importe|valor|opłata|cena|[üu]cret*|*요금|*费|*料金
of_a_price: | # the other words that the name of a price may have
  recurring|subscription|sub|plan|membership|contract|policy|customer|account|service|product|item|line|current|latest|avg|average|base|fixed|list|gross|after|start|end|ending|closing
  charges?|charged|bill*|invoice[ds]?|payments?|transaction|order|spen[dt]*|dues|costs?|fees?|amt|rate|unit|per|seat|user|licen[cs]e|local|cuota|cargos?|gasto|factura|pago|plano|assinatura|abonnement
not_revenue: |
  total(?! recurring| amount|$)*|^all|lifetime|ltv|clv|cltv|cumulative|to date|setup|late|refund*|tax|(?<!after\s)discount(?!ed)*|income|salary|balance|cents|pence|paise|centavos|minor|due|remaining|overage|extra|long distance|loan|claim*|cashback|hike|increase|change*|previous|prev|sms|use|calls?|per (?:log in|visit|session|order)
other_fee: |
  commission|(?:transaction|usage|variable) (?:fee|charge|rate)s?|take rate
net: | # what is left of a list price
  net|final|effective|actual|discounted|after discount|billed
discount: | # the first line is in percent
  ^discount(?: (?:pct|percent*|rate))?$
  ^discount (?:amount|applied|value)$
spending: | # may be the customer's own money, beside a column of `means`
  spen[dt]*|(?:annual|yearly|company) revenue
means: |
  credit (?:limit|utili*)|card (?:type|category|tier)|balance|txn|employees|employee count|head count
annualised: | # often stated for a year, however often it is paid
  premium|prima|pr[äe]mie
sum: | # already multiplied by the quantity
  mrr|arr|total|revenue|paid
per_unit: |
  unit|per (?:seat|user|licen[cs]e)
quantity: |
  quantity|qty
  seats|licen[cs]es
interval: |
  interval|(?:billing|payment|pay) (?:period|cycle|frequency|term)|^frequency$
interval_count: |
  interval count|^(?:subscriptions )?billing period$

# The period that a name speaks of.
day: |
  *days?|daily|tage|jours|d[ií]as
week: |
  *weeks?|weekly|wochen|semaines|semanas
month: |
  *month*|mrr|arpu|mo|mths?|monat*|mois|mensu*|mensal*|mensil*|meses|mesi|mes|mês|bulan|maand*|månad*|miesi[ęą]c*|месяц*|ежемесяч*|ay|ayl[ıi]k|*월*|*月*
quarter: |
  quarters?|quarterly
year: |
  *years?|years*|yearly|yrs?|annual*|arr|jahr*|annuel*|anual*|años|anos|ann[ée]es|anni|tahun|лет
