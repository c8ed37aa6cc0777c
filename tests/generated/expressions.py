"""Random expressions over the columns of one frame, as source text.

Every operation here has one right answer, to the bit, so its result may be compared, sorted and joined on.
"""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from generated.choices import NoCandidate

_INFERRED = {"string": "text", "date": "date", "decimal": "decimal"}
_KINDS = {"b": "bool", "i": "int", "u": "int", "f": "float", "M": "time", "m": "duration", "U": "text"}
NUMBER = ("int", "float")
ORDERED = (*NUMBER, "text", "time", "date", "decimal", "duration")
ANY = (*ORDERED, "bool", "category")


def is_nullable(dtype):
    """Whether it is one of pandas' masked dtypes, `string` or Arrow's."""
    return getattr(dtype, "na_value", None) is pd.NA


def are_alike(first, second):
    """Whether values of two dtypes are looked for among each other, or put end to end, in ordinary use."""
    if isinstance(first, pd.CategoricalDtype) and isinstance(second, pd.CategoricalDtype):
        categories = first.categories, second.categories
        is_same = first.ordered == second.ordered and categories[0].identical(categories[1])
        return (is_same and first == second) or (
            categories[0].dtype == categories[1].dtype == "str" and first != second
        )
    return (type(first) is type(second) and first == second) or (
        first.kind == second.kind and first.kind in "iuf"
    )


def _kind_of(values):
    dtype = values.dtype
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_date(dtype.pyarrow_dtype):
        return "date"
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_decimal(dtype.pyarrow_dtype):
        return "decimal"
    if isinstance(dtype, pd.CategoricalDtype):
        return "category"
    if isinstance(dtype, pd.StringDtype):
        return "text"
    if dtype == np.dtype(object):
        missing = set(map(type, values[pd.isna(values)]))
        if len(missing) > 1 or type(pd.NaT) in missing:
            return "mixed"
        return _INFERRED.get(pd.api.types.infer_dtype(values), "other")
    if dtype.kind == "f" and is_nullable(dtype) and np.isnan(values.to_numpy("float64", na_value=0)).any():
        return "other"
    return _KINDS.get(dtype.kind, "other")


def kinds_of(frame):
    """The kind of each column, by its label."""
    return dict(zip(frame.columns.tolist(), map(_kind_of, frame._iter_column_arrays()), strict=True))


def floats_of(series):
    """The numbers that are not missing."""
    values = series.to_numpy("float64", na_value=np.nan)
    return values[~np.isnan(values)]


def has_negative_zero(series):
    if series.dtype.kind != "f":
        return False
    values = floats_of(series)
    return np.signbit(values[values == 0]).any()


def literal(value):
    if isinstance(value, pd.Timestamp):
        zone = f", tz='UTC').tz_convert({str(value.tz)!r}" if value.tz else ""
        unit = "" if value.unit == "us" else f".as_unit({value.unit!r})"
        return f"pd.Timestamp({str(value.tz_convert(None) if value.tz else value)!r}{zone}){unit}"
    if isinstance(value, pd.Timedelta):
        return f"pd.Timedelta({str(value)!r}).as_unit({value.unit!r})"
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, bool | int | float | str | datetime.date | Decimal):
        raise NoCandidate
    return repr(value)


class Expressions:
    def __init__(self, builder, name):
        self.builder = builder
        self.choose = builder.choose
        self.name = name
        self.frame = builder.scope[name]
        self.kinds = builder.kinds[name]

    def labels(self, *kinds):
        return [label for label, kind in self.kinds.items() if kind in kinds]

    def label(self, *kinds):
        return self.choose.among(self.labels(*kinds))

    def column(self, label):
        is_attribute = self.choose.one_in(2) and not hasattr(pd.DataFrame, label)
        return f"{self.name}.{label}" if is_attribute else f"{self.name}[{label!r}]"

    def assigned(self, value):
        return f"{self.name}.assign({self.choose.among('xyzak')}={value})"

    def require_plain_zeros(self, keys):
        """Arrow tells -0.0 from 0.0, and pandas then orders them as it finds them, or fails."""
        for series in (self.frame[key] for key in keys if self.kinds[key] == "float"):
            if isinstance(series.dtype, pd.ArrowDtype) and has_negative_zero(series):
                raise NoCandidate

    def keys(self, most, *kinds):
        """Labels to group, sort or join by."""
        keys = self.choose.some(self.labels(*kinds or ANY), most)
        self.require_plain_zeros(keys)
        return keys

    def labelling_keys(self, most, *kinds):
        """Keys whose values label the result. The label of a group of zeros may have either sign."""
        keys = self.keys(most, *kinds)
        if any(has_negative_zero(self.frame[key]) for key in keys if self.kinds[key] == "float"):
            self.builder.note_inexact(0)
        return keys

    def other_label(self, taken, *kinds):
        return self.choose.among([label for label in self.labels(*kinds) if label not in taken])

    def require_values(self, *labels):
        """Some row has a value in all of these columns. Without one, pandas has nothing to infer from."""
        if not np.logical_and.reduce([~pd.isna(self.frame[label].array) for label in labels]).any():
            raise NoCandidate

    def require_flat_index(self):
        if self.frame.index.nlevels > 1:
            raise NoCandidate

    def value(self, label):
        """Usually a value that the column has, so that filters keep some rows."""
        if self.kinds[label] in NUMBER and self.choose.one_in(4):
            return self.constant()
        return self.own_value(label)

    def own_value(self, label):
        values = self.frame[label].array
        return literal(values[self.choose.among(np.flatnonzero(~pd.isna(values)))])

    def written_value(self, label):
        """NumPy's numbers make room for any other. The rest refuse what they cannot hold."""
        return self.own_value(label) if is_nullable(self.frame[label].dtype) else self.value(label)

    def sought_value(self, label):
        """One to look for. pandas may compare very large integers as floats, unless all are int64."""
        if self.kinds[label] != "int" or (np.abs(floats_of(self.frame[label])) < 2**53).all():
            return self.value(label)
        if self.frame[label].dtype != "int64":
            raise NoCandidate
        return self.own_value(label)

    def alike(self, other, label):
        """The label of a column of the frame `other` that may meet this one."""
        dtype, labels = self.frame[label].dtype, other.labels(self.kinds[label])
        return self.choose.among([own for own in labels if are_alike(dtype, other.frame[own].dtype)])

    def apart(self, labels):
        """Only one of each narrow dtype: pandas widens those together that it happens to store together."""
        dtypes = {label: self.frame[label].dtype for label in labels}
        is_narrow = {label: isinstance(own, np.dtype) and own.itemsize < 8 for label, own in dtypes.items()}
        return list({dtypes[label] if is_narrow[label] else (label,): label for label in labels}.values())

    def computable(self):
        """Every label, or None for all, as `subset` takes them."""
        labels = self.labels(*ANY)
        if not labels:
            raise NoCandidate
        return None if len(labels) == len(self.kinds) else labels

    def _nullable(self, dtype):
        return f"{dtype}[pyarrow]" if self.builder.nullable == "arrow" else dtype.capitalize()

    def constant(self):
        if self.builder.scalars and self.choose.one_in(2):
            return self.choose.among(self.builder.scalars)
        return self.choose.pick("1", "2", "0", "(-3)", "0.5", "2.0", "100", "(-1.5)")

    def anything(self):
        return self.choose.pick(
            self.number, self.number, self.condition, self.text, self.repaired, self.time
        )()

    def number(self, depth=2):
        choose = self.choose
        if depth == 0 or choose.one_in(5):
            return self._plain_number()
        inner = self.number(depth - 1)
        form = choose.number(0, 9)
        if form <= 4:
            other = self.constant() if choose.one_in(2) else self.number(depth - 1)
            left, right = (other, inner) if choose.one_in(4) else (inner, other)
            operator = choose.pick("+", "-", "*", "/", "+", "-", "*", "/", "//", "%")
            if operator in ("//", "%"):
                self._require_defined_division(left, right, operator)
            return f"({left} {operator} {right})"
        if form == 5:
            function = choose.pick("(-{})", "{}.abs()", "np.abs({})", "np.floor({})", "np.sqrt({})")
            if "sqrt" in function and self.builder.dtype_of(inner).itemsize < 4:
                raise NoCandidate  # NumPy answers in half or single precision, as the CPU likes
            return function.format(inner)
        if form == 6:
            other = "" if choose.one_in(3) else f", {self._filler(inner, choose.one_in(2))}"
            return f"{inner}.{choose.pick('where', 'mask')}({self.condition(depth - 1)}{other})"
        if form == 7:
            return f"{inner}.round({choose.pick('', '1', '2')})"
        if form == 8:
            return f"{inner}.fillna({self._filler(inner, False)})"
        return f"{inner}.astype({choose.pick('float64', 'float32', self._nullable('float64'))!r})"

    def _require_defined_division(self, left, right, operator):
        """With these, pandas' dtype depends on what is stored under a missing divisor."""
        if self.builder.nullable == "masked":
            result = self.builder.dtype_of(f"{left} {operator} {right}")
            own = self.builder.dtype_of(f"pd.Series({left})")
            if is_nullable(result) and (own == "Float32" or not is_nullable(own)):
                raise NoCandidate

    def _filler(self, inner, is_column):
        """What may be written among the numbers `inner`. Nullable ones refuse what they cannot hold."""
        dtype = self.builder.dtype_of(inner)
        if not is_column:
            return self.choose.pick("1", "0", "100") if is_nullable(dtype) else self.constant()
        other = self._plain_number()
        own = self.builder.dtype_of(other)
        if (is_nullable(own) or is_nullable(dtype)) and own != dtype:
            raise NoCandidate
        return other

    def _plain_number(self):
        label = self.label(*NUMBER, "text", "time", "bool")
        column = self.column(label)
        match self.kinds[label]:
            case "text":
                return f"{column}.str.len()"
            case "time":
                fields = ("year", "month", "day", "hour", "minute", "quarter", "day_of_week", "day_of_year")
                return f"{column}.dt.{self.choose.among(fields)}"
            case "bool":
                return f"{column}.astype({self.choose.pick('int64', self._nullable('int8'), 'float64')!r})"
            case "int" if self.choose.one_in(6):
                dtype = self.choose.pick("int64", "int32", self._nullable("int64"), "uint8")
                return f"{column}.astype({dtype!r})"
        return column

    def condition(self, depth=2):
        choose = self.choose
        if depth and choose.one_in(3):
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return choose.pick("({} & {})", "({} | {})", "(~{} & {})", "~({} | {})", "({} ^ {})").format(
                left, right
            )
        operator = choose.pick(">", "<=", "!=", "==", "<", ">=")
        if depth and choose.one_in(5):
            return f"({self.number(1)} {operator} {self.constant() if choose.one_in(2) else self.number(0)})"
        label = self.label(*ANY)
        kind, column = self.kinds[label], self.column(label)
        if kind == "bool":
            return column
        if kind == "text" and choose.one_in(2):
            return self._text_condition(label)
        match choose.number(0, 7):
            case 0 | 1 | 2 if kind != "category":
                return f"({column} {operator} {self.value(label)})"
            case 3 if kind != "category":
                return f"({column} {operator} {self.column(self._compared_with(label))})"
            case 4 if kind != "category":
                ends = choose.keywords(inclusive=("both", "left", "right", "neither"))
                return f"{column}.between({self.value(label)}, {self.value(label)}{ends})"
            case 5:
                return f"{column}.{choose.pick('notna', 'isna')}()"
            case 6:
                return f"{column}.isin({self._other_series(label)})"
        return f"{column}.isin([{', '.join(self.sought_value(label) for _ in range(choose.number(0, 3)))}])"

    def _compared_with(self, label):
        if self.kinds[label] in NUMBER:
            return self.label(*NUMBER)
        other = self.label(self.kinds[label])
        dtypes = [self.frame[one].dtype for one in (label, other)]
        is_plain = not any(map(is_nullable, dtypes)) and len({hasattr(dtype, "tz") for dtype in dtypes}) == 1
        return other if is_plain else self.alike(self, label)

    def _other_series(self, label):
        other = self.builder.some_frame()
        own = self.alike(other, label)
        if self.kinds[label] == "int":
            other.sought_value(own)
        series = other.column(own)
        return f"{series}[{other.condition(0)}]" if self.choose.one_in(2) else series

    def _text_condition(self, label):
        choose = self.choose
        text = self.text(label) if choose.one_in(3) else self.column(label)
        part = choose.pick("a", "", "b", "é", "thirteen byte", "本")
        pattern = choose.pick("a|b", "^.$", "t.*e", "[a-c]+$", r"\d", r"\w\w", r"\s", "x$")
        call = choose.pick(
            f"startswith({part!r}",
            f"endswith({part!r}",
            f"contains({part!r}, regex=False",
            f"contains({pattern!r}",
            f"match({pattern!r}",
        )
        is_object = self.frame[label].dtype == object  # where a missing value would give no bool
        options = f", na={choose.one_in(2)}" if is_object else choose.keywords(na=(False, True))
        return f"{text}.str.{call}{options})"

    def text(self, label=None):
        call = self.choose.pick(
            ".strip()", "[:2]", ".slice(1, 13)", "[-2:]", ".lstrip('at')", ".rstrip()", "[::2]"
        )
        return f"{self.column(label or self.label('text'))}.str{call}"

    def time(self):
        label = self.label("time", "date")
        column = self.column(label)
        if self.kinds[label] == "date":
            return f"pd.to_datetime({column})"
        return f"({column} - {self.choose.pick(self.value(label), 'pd.Timedelta(hours=36)')})"

    def repaired(self):
        label = self.label(*ORDERED, "bool")
        column = self.column(label)
        if self.choose.one_in(2):
            return f"{column}.fillna({self.written_value(label)})"
        return f"{column}.where({self.condition(1)}{self.choose.pick('', ', ' + self.written_value(label))})"
