"""The forms of expression that generated queries are made of, by the kind of their value.

`{int}` stands for any expression of that kind, `{INT}` for a column or a constant, and `{a|b}` for a or b.
Every form gives the same bits in any engine, but for those in `INEXACT`, which are only ever shown.
"""

from sql.oracle import WORDS

CONSTANTS = {
    "int": ["0", "1", "2", "3", "5", "(-2)", "10"],
    "float": ["0e0", "1.5e0", "(-0.25e0)", "4e0"],
    "decimal": ["0.5", "1.25", "(-2.50)", "3.00"],
    "text": [f"'{word}'" for word in WORDS],
    "date": ["DATE '2020-01-01'", "DATE '2020-01-31'", "DATE '2019-12-30'"],
    "time": ["TIMESTAMP '2020-02-14 02:30:01'", "TIMESTAMP '2020-01-30 00:00:00'"],
    "bool": ["true", "true", "false"],
}
TYPES = {
    "int": "BIGINT",
    "float": "DOUBLE",
    "decimal": "DECIMAL(10, 2)",
    "text": "VARCHAR",
    "date": "DATE",
    "time": "TIMESTAMP",
    "bool": "BOOLEAN",
}

# For any kind, which `{same}` stands for.
CHOICES = [
    "CASE WHEN {bool} THEN {same} ELSE {same} END",
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} END",
    "CASE {int} WHEN 1 THEN {same} WHEN {INT} THEN {same} ELSE {same} END",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "{greatest|least}({same}, {same}, {SAME})",
]

SCALARS = {
    "int": [
        "({int} {+|-} {int})",
        "({int} * {INT})",
        "({int} {%|//} {2|3|(-3)})",
        "({int} {%|//} nullif({int}, 0))",
        "({abs|-|sign}({int}))",
        "({int} {&} {INT})",
        "round({int}, -1)",
        "{length|ascii}({text})",
        "strpos({text}, {text})",
        "position({TEXT} IN {text})",
        "CAST({float} AS INTEGER)",
        "CAST({decimal} AS BIGINT)",
        "CAST({bool} AS INTEGER)",
        "CAST(CAST({int} AS VARCHAR) AS BIGINT)",
        "TRY_CAST({text} || {INT} AS INTEGER)",
        "({date} - {date})",
        "extract({year|quarter|month|week|day|dow|isodow|doy|isoyear} FROM {date})",
        "extract({day|hour|minute|second|millisecond|microsecond} FROM {time})",
        "date_diff('{day|week|month|quarter|year}', {date}, {date})",
        "date_diff('{minute|hour|day}', {time}, {time})",
        "date_sub('{hour|week|month|year}', {time}, {time})",
    ],
    "float": [
        "({float} {+|-} {float})",
        "({float} {+|-|*} {INT})",
        "({int} / {2|4})",
        "({float} % 2)",
        "({abs|floor|ceil|trunc|round|-}({float}))",
        "CAST({int} AS DOUBLE)",
        "CAST(CAST({float} AS VARCHAR) AS DOUBLE)",
        "(extract(epoch FROM {time}) - 1580000000)",
    ],
    "decimal": [
        "({decimal} {+|-} {decimal})",
        "({decimal} {+|-|*} {INT})",
        "({DECIMAL} * {DECIMAL})",
        "({decimal} % 1.5)",
        "({abs|floor|ceil|round|trunc|-}({decimal}))",
        "round({decimal}, {1|-1})",
        "CAST({int} AS DECIMAL(12, 1))",
        "CAST({float} AS DECIMAL(16, {1|2}))",
        "CAST({decimal} AS DECIMAL(14, 1))",
        "CAST(CAST({decimal} AS VARCHAR) AS DECIMAL(16, 1))",
    ],
    "text": [
        "({text} || {text})",
        "({text} || {int})",
        "concat({text}, {int}, {TEXT})",
        "concat_ws('-', {text}, {text})",
        "{upper|lower|reverse|trim|ltrim|rtrim}({text})",
        "trim({BOTH|LEADING|TRAILING} 'a' FROM {text})",
        "substring({text} FROM {1|2} FOR {0|2})",
        "substring({text}, abs({INT}) + 1, abs({INT}))",
        "substring({text}, {0|2|-1})",
        "{left|right}({text}, {INT})",
        "{lpad|rpad}({text}, CAST({INT} AS INTEGER), '{*|xy}')",
        "repeat({TEXT}, {INT} % 3)",
        "replace({text}, {TEXT}, {TEXT})",
        "translate({text}, 'abé', 'éB')",
        "split_part({text}, '{,|b| }', {1|2|-1})",
        "regexp_replace({text}, '([ab])', '<\\1>'{|, 'g'})",
        "regexp_extract({text}, '(a)(.)', {0|2})",
        "CAST({int} AS VARCHAR)",
        "CAST({DECIMAL} AS VARCHAR)",
        "CAST({date} AS VARCHAR)",
        "CAST({time} AS VARCHAR)",
        "CAST({bool} AS VARCHAR)",
        "strftime({time}, '%Y/%m/%d %H:%M %a')",
        "{dayname|monthname}({date})",
    ],
    "date": [
        "({date} {+|-} CAST({INT} AS INTEGER))",
        "CAST({time} AS DATE)",
        "CAST({date} {+|-} INTERVAL '{1|13}' {MONTH|YEAR|DAY} AS DATE)",
        "CAST(CAST({date} AS VARCHAR) AS DATE)",
        "last_day({date})",
        "make_date(2020, abs({INT}) % 12 + 1, 28)",
    ],
    "time": [
        "({time} {+|-} INTERVAL '{1 month|1 year 2 days|90 minutes|1.5 seconds|01:30:00}')",
        "({time} + {INT} * INTERVAL 1 {HOUR|MONTH})",
        "({date} + INTERVAL '36 hours')",
        "({date} {+|-} INTERVAL (CAST({INT} AS INTEGER)) {DAY|MONTH})",
        "time_bucket(INTERVAL '{15 minutes|7 hours|2 weeks}', {time})",
        "({time} + ({TIME} - {TIME}))",
        "CAST({date} AS TIMESTAMP)",
        "CAST(CAST({time} AS VARCHAR) AS TIMESTAMP)",
        "date_trunc('{second|minute|hour|day|week|month|quarter|year}', {time})",
    ],
    "bool": [
        *(f"({{{kind}}} {{=|<>|<|<=|>|>=}} {{{kind}}})" for kind in [*CONSTANTS, "int", "int"]),
        "({int} {<|>=|=} {decimal})",
        "({float} {<|>=|<>} {int})",
        "({date} {<|>=} {time})",
        "({DATE} {<|>=} '2020-01-15')",
        "({bool} {AND|OR|OR} {bool})",
        "({bool} {AND|OR|OR} {bool})",
        "(NOT {bool})",
        "({bool} IS {|NOT }{TRUE|FALSE|UNKNOWN})",
        *(f"({{{kind}}} IS {{|NOT |NOT }}NULL)" for kind in ("int", "text", "float")),
        *(f"({{{kind}}} IS {{|NOT }}DISTINCT FROM {{{kind}}})" for kind in ("int", "text")),
        "({int} {|NOT }BETWEEN {INT} AND {int} + 4)",
        "({int} {|NOT }IN (0, 2, {3|NULL}, {INT}))",
        "({text} {|NOT }IN ('a', 'ab', {TEXT}))",
        "({decimal} {|NOT }IN (1, 0.5, 1.25))",
        "({text} {|NOT }{LIKE|ILIKE} '{a%|%c|%b%|_|a_%|%a%c%|%|ab|_a|%_e%}')",
        "({text} {|NOT }LIKE {text})",
        "({text} {|NOT }LIKE '{a!%c|%!_%}' ESCAPE '!')",
        "{starts_with|ends_with|contains}({text}, {TEXT})",
        "regexp_matches({text}, '{^a|[bc]$|a.+e}')",
    ],
}

INEXACT = [
    "({int} / nullif({decimal}, 0))",
    "({float} / nullif({float}, 0))",
    "{sqrt|cbrt|ln|log10|log2}(abs({float}) + 1)",
    "{sin|cos|atan|tanh|radians}({INT})",
    "power({FLOAT}, 2)",
    "exp({INT} % 5)",
    "round({float} / 7, 2)",
]

# `{F}` stands for what may follow an aggregate: FILTER, and over a window OVER. Sums are cast because
# DuckDB drops places where two decimals of 38 digits meet.
FRAMED = {
    "int": ["count(*){F}", "count({text}){F}", "CAST(sum({int}){F} AS BIGINT)", "{min|max}({int}){F}"],
    "float": ["{sum|min|max}({float}){F}"],
    "decimal": ["{min|max}({decimal}){F}", "CAST(sum({decimal}){F} AS DECIMAL(18, 4))"],
    "text": ["{min|max}({text}){F}"],
    "date": ["{min|max}({date}){F}"],
    "time": ["{min|max}({time}){F}"],
    "bool": ["{bool_and|bool_or}({bool}){F}"],
}
UNFRAMED = {
    "int": [
        "count(DISTINCT {int}){F}",
        "count(DISTINCT {text}){F}",
        "CAST(sum(DISTINCT {int}){F} AS BIGINT)",
        "quantile_disc({int}, {0.25|0.5|0.9}){F}",
    ],
    "float": ["median({int}){F}", "sum(DISTINCT {float}){F}"],
    "decimal": ["CAST(sum(DISTINCT {decimal}){F} AS DECIMAL(18, 4))"],
}
INEXACT_FRAMED = [
    "avg({int}){F}",
    "avg({decimal}){F}",
    "{avg|stddev|var_pop|var_samp|stddev_pop}({FLOAT}){F}",
]
INEXACT_UNFRAMED = [
    "avg(DISTINCT {int}){F}",
    "{covar_pop|covar_samp}({FLOAT}, {INT}){F}",
    "quantile_cont({float}, 0.3){F}",
]
