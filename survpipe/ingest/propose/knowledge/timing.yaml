# When a column's value was known, as far as its name says. The lines are written as in names.yaml.
#
# The first of `fixed`, `early`, `derived`, `later`, `agreed` and `perhaps_later` that matches decides.

# Given at the start, although a word in the name would say otherwise.
fixed: |
  (?:marital|marriage|civil|family|employment|housing|home|residen*|student|veteran|citizen*|tax|smok*|socio*) status|(?:estado|[ée]tat) civil
  (?:credit|lead|fico|bureau|cibil|interview|entrance) (?:score|rating|grade|risk)|risk (?:appetite|tolerance|class)
  (?:contract|plan|commitment|billing|payment|term) (?:length|duration|term|period|months|years|cycle|frequency|interval)$
  (?:data|usage|storage|minutes|seat|user|api) (?:plan|limit|cap|allowance|quota)$|(?:support|call*|voice mail|streaming) (?:plan|tier|level|package)$
  (?:tech*|premium|priority) support(?: yes| no|$)|streaming (?:tv|movies|music)|use case|min* term|max* (?:seats|users|devices|screens)|sum (?:insured|assured)|work life balance|total (?:seats|licen[cs]es|employees)
  (?:employee|user|seat) count|(?:num|number|no) (?:of )?(?:users|profiles|screens)|(?:annual|company) revenue|included|delivery frequency|feature (?:tier|plan)
  (?:referral|lead|traffic|acquisition|sign up) (?:source|channel|campaign|type|cost|medium)

# About the start or the time before it. Its values still decide.
early: |
  initial*|original*|starting|(?:at|before) (?:start|sign up|join*|hire|entry|enrol*|acqui*|issue)|issue age|(?:in|during) trial|trial (?:days|length|used)|(?:had|used) (?:a )?(?:free )?trial
  (?:prior|previous) (?:experience|employer*|provider|insurer|compan*)|companies worked
  cohort|vintage|(?:start|sign up|join*|hire|inception) (?:date )?(?:year|quarter|month|week|day|hour)

# Made from the outcome or the tenure.
derived:
  a score or a status, given in hindsight: |
    risk*|health(?! care| insur*| plan| cover*)|predict*|pred|prob|proba*|propensity|likel*|forecast*|expected|hazard|surviv*|naive bayes|decile|rfm*|cluster*|persona
    stat(?:us|ut)|stage|life cycle|outcome|label|target|active|loyal*|vip|(?:customer|client|user|high|low) value|value (?:segment|tier|band|group|category|score)|recommend*|action|priority|alert|warning|reason|rehire*
    motivo|motif|*grund|riesgo|risco|risque|risiko|situa[cç]*|activo|ativo|actif|aktiv*|статус|状态|상태
  the tenure in another form: |
    *tenure*|(?<!session\s)(?<!call\s)(?<!visit\s)(?<!engagement\s)duration|longevity|(?:account|subscription|membership|workspace|relationship|contract) age|age (?:in )?(?:days|weeks|months)|antig*|anciennet*|(?:tempo|tiempo|dias|meses|anos|años) (?:como|de|en|con|desde)|(?:years?|months?|days?) (?:in|with|at|as|on)|(?:is )?(?:new|long term|early) (?:customer|user|member|client)|^is new$

# Known only later, unless each row is dated and holds the value of its own time.
later:
  a total: |
    total*|tot|^all|life time*|ltv|clv|cltv|cumul*|cum|accum*|to date|ytd|so far|ever|overall|min|minimum|max|maximum|peak|std|history|historic*
    spent|(?:amount|months?|invoices?) (?:paid|billed)|payments|invoices|renewals|paid amount|cycles|(?:cycle|term|period) (?:number|no|num)|payback|points|rewards?|cash back*|monetary
    (?:bill*|subscription|plan|contract|discount|promo|campaign) (?:count|cnt|ratio)|(?:num|number|no) (?:of )?(?:bills|subscriptions|plans|contracts|discounts)
    gesamt*|summe|acumulad*|toplam|всего|累计|累計|누적
  a value at the export or on leaving: |
    last*|latest|recen*|*since*|ago|current(?! age)|final|now|today|previous month|prev month|(?:this|current|past|next) (?:\d+ )?(?:day|week|month|quarter|year|period)s?
    \d+ (?:d|days?|w|wks?|weeks?|m|mo|mon|mths?|months?)|l \d+|remain*|reamin*|(?:to|until|till|before) (?:end|expir*|renew*|contract)|expir*|next|idle|inactiv*|dorman*
    end|ending|closing|left|lost|exit*|cancel*|deleted|is paying|^(?:new|to) (?:plan|tier|mrr|price)|wallet
    balance|bal|outstanding|arrears|trend*|delta|growth|momentum|declin*|drop*|decreas*|increas*|hike*|chng|change*
    [úu]ltim*|derni*|letzte*|dias sem|dias sin|saldo|terakhir|последн*|最近|最終|최근
  a measure of use or of mood: |
    *usage*|events|requests|touch points?|trainings?|aov|basket|overage|features?|use|used|uses|utili[sz]*|consum(?:ed|ption)|cons|activit*|engag*|adopt*|*log ins?|log ons?|sessions?|visit*|attend*|check ins?|frequen*
    (?:active|activity) (?:days?|users?|seats?|weeks?|months?)|(?:days?|weeks?|months?) active|[dwm]au|click*|open(?:s|ed| rate)|views?|viewed|viewing|watch*|listen*|played|plays|streams|skip*|download*|upload*
    minutes|mins|seconds|secs|(?:hours?|time) (?:spen*|on|in|per day)|call|*calls|called|sms|messages?|recharge*|rech|top ups?|orders|order count|purchases|transactions?|trans|txns?|trips?|rides?|drives|bookings|workouts?|classes
    *tickets?|support|*complain*|escalat*|incidents?|issues?|outages?|accidents?|errors?|bugs?|interactions?|contacts|contacted|inquir*|enquir*|resol*|response*|claims?
    *satisf*|csat|nps|promoter|sentiment|feedback|survey*|reviews?|ratings?|happiness|involvement|performance|evaluation|apprais*|absen*|sick|completed|completion|progress|streak*
    evaluaci*|avalia*|implicaci*|uso|nutzung|utilisation|frecuencia|frequ[êe]ncia|llamadas|chamadas|liga[cç]*|appels|anrufe|quejas?|reclam*|r[ée]clam*|beschwerde*|zufrieden*|keluhan|[şs]ikayet*|compras|pedidos|visitas|acessos|обращени*|使用*|投诉*|利用*|이용*
  something that happened after the start: |
    up grad*|down grad*|up sell*|upsold|cross sell*|expan(?:sion|ded)|contraction|movement|switch*|migrat*|convert*|conversion|reactivat*|win back*|won back|resubscri*|retention|retained|saved?
    *renew*|refund*|charge backs?|disput*|fail*|dunning|retr(?:y|ies)|late|*delay*|overdue|past due|delinquen*|default(?:s|ed)|missed|unpaid|on time|bounce*|returns|returned
    ^(?:was|did|had|has been)|paus*|suspen*|frozen|freez*|promoted|promotions? (?:in|count)|transferred|referrals|referred a|invit(?:es|ations)|redeem*|redemptions?|offers? (?:accepted|made|received)
    \w+ (?:creat|add|shar|post|submitt|start|finish|receiv|connect|install|purchas|attempt|rais|log|report|request|accept|earn|answer|offer|reach|activat)g?ed$|\w+ (?:made|sent|taken|seen|read)$
    success*|activated|verified|onboarded|onboarding (?:done|steps?)|unsubscrib*|opt(?:ed)? out|adjustments|promotions|no shows?
    atras*|retras*|retard*|mora|renova*|verl[äa]nger*|reembols*

# What the customer bought or is. These may drift over the years, and so go with tenure.
agreed: |
  contra[ct]*|vertrag*|commitment|term|plans?|plano|tarif*|tier|package|paket|bundle|edition|products?|produ[ck]?t*|produits?|subscription|membership|abo*|policy|cover*
  billing|(?:payment|pay) (?:method|mode|type)|paperless|auto pay*|direct debit|pag(?:o|amento)|paiement|zahlung*
  price|pricing|fees?|premium|mrr|arr|arpu|monthly (?:charges?|revenue|amount|bill*|cost|rate|payment|spend)|discount*|seats|licen[cs]es|preis|prix|precio|pre[cç]o|mensal*|mensual*
  *services?|add ons?|*lines|internet|phone|tv|*backup|*protection|*security
  channel|canal|kanal|source|campaign|promo|coupon|referred|platform|device|os
  country|region|state|city|market|industry|sector|size|employees|department|gender|sex|partner|married|dependents?|children|kids|hijos|filhos|kinder|enfants|household|family|distance|senior|education|in group

perhaps_later:
  a total: |
    count|cnt|ct|num|number|no of|nb|nbr|^n|sum|times|anzahl|cantidad|qtd*|jumlah
  a measure of use or of mood: |
    avg|average|mean|median|ratio|pct|percent*|share|extra|gb|hours|spend*|revenue|profit*
  a score: |
    *score|index|rank*

# Levels that pass a verdict on the customer, whatever the column is called.
verdicts: |
  risk|churn*|cancel*|lost|lapsed|expired|terminated|inactive|dormant|hibernating|sleep*|loyal*|champions?|engaged|disengaged|healthy|unhealthy|needs? attention
  (?:high|low|mid|medium) (?:value|usage|engagement|activity)|(?:power|heavy|light|casual) users?|promoters?|detractors?
  ^train$
  past due|overdue|suspended|paused|failed|refunded|renewed|upgrade*|downgrade*|reactivat*

# Levels of what a customer bought or is, whatever the column is called.
choices: |
  basic|standard|premium|pro|starter|enterprise|business|smb|sme|mid market|consumer|corporate|individual|family|student|b2[bc]|prepaid|postpaid

# Levels that may be bought, or be earned with time. Values decide.
ranks: |
  bronze|silver|gold|platinum|diamond|vip|new$|returning|existing
