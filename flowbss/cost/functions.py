"""The library functions that flowbss knows: how the audit charges each, and what exported C takes of it.

A function's name is as a node writes it, and `.sum` is an array's method. The audit counts it by its last word.
"""

from typing import NamedTuple


class Function(NamedTuple):
    """`takes` lists the arguments that can be exported, as in a `def`. It is None if only the audit knows it.

    The arguments without a default are its operands, unless they are sizes or types (see `SETTINGS`). `kinds` is
    what those may hold: b for Boolean, i for integer, f for float and c for complex.
    `charge` is `free`, `other` or `slow` for each value, or a rule in `charges`, by default that of its own name.
    """

    names: str
    takes: str | None = None
    kinds: str = "bifc"
    charge: str = ""


SETTINGS = ("shape", "dtype", "axes", "axis1", "axis2", "reps", "q", "condition", "indices", "items")
ALONG = "a, /, axis=None, *, keepdims=False"

TABLE = (
    # Number by number
    Function("np.add", "x, y, /"),
    Function("np.subtract", "x, y, /", charge="add"),
    Function("np.multiply", "x, y, /", charge="mul"),
    Function("np.divide", "x, y, /", charge="truediv"),
    Function("np.power pow", "x, y, /", "ifc", "pow"),
    Function("np.absolute abs", "x, /", "ifc", "abs"),
    Function("np.square", "x, /", "ifc"),
    Function("np.negative np.conjugate .conj .conjugate np.real np.imag", "x, /", "ifc", "free"),
    Function("np.exp np.angle", "x, /", "ifc", "slow"),
    Function(
        "np.sqrt np.log np.log2 np.log10 np.log1p np.sin np.cos np.tanh np.arcsin", "x, /", "if", "slow"
    ),
    Function("math.sqrt math.exp math.log math.log2 math.log10 math.log1p", "x, /", "if", "slow"),
    Function("math.sin math.cos math.tanh math.asin", "x, /", "if", "slow"),
    Function("np.arctan2 np.hypot math.atan2 math.hypot", "x, y, /", "if", "slow"),
    Function("np.radians np.degrees math.radians math.degrees", "x, /", "if"),
    Function("np.floor np.ceil np.rint np.round .round np.sign np.fabs", "x, /", "if", "other"),
    Function("math.floor math.ceil math.fabs round", "x, /", "if", "other"),
    Function("np.isfinite np.isnan math.isfinite math.isnan", "x, /", charge="other"),
    Function("np.minimum np.maximum np.copysign math.copysign", "x, y, /", "if", "other"),
    Function("np.clip .clip", "a, /, min=None, max=None", "if"),
    Function("np.where", "condition, x, y, /", charge="free"),
    Function("np.logical_and np.logical_or", "x, y, /", charge="free"),
    Function("np.logical_not", "x, /", charge="free"),
    # Along an axis
    Function("np.sum .sum np.mean .mean np.prod .prod", "a, /, axis=None, dtype=None, *, keepdims=False"),
    Function("np.var .var np.std .std", ALONG),
    Function("np.min .min np.max .max", ALONG, "if"),
    Function("np.all .all np.any .any", ALONG, charge="free"),
    Function("np.count_nonzero", "a, /, axis=None", charge="free"),
    Function("np.linalg.norm", "a, /, *, axis=None, keepdims=False"),
    Function("np.argmin .argmin np.argmax .argmax", "a, /, axis=None", "bif"),
    Function("np.cumsum .cumsum", "a, /, axis=None"),
    Function("np.minimum.accumulate np.maximum.accumulate", "a, /, axis=0", "if"),
    Function("np.diff", "a, /, *, axis=-1", "ifc"),
    Function("np.sort np.argsort .argsort", "a, /, axis=-1, kind=None", "bif"),
    Function("np.median", "a, /, axis=None", "if"),
    Function("np.quantile", "a, /, q, axis=None", "if"),
    Function("np.searchsorted .searchsorted", "x, v, /, side='left'", "if"),
    Function("np.flatnonzero", "a, /", charge="free"),
    Function("np.isin np.array_equal", "a, b, /", charge="free"),
    # Matrices and transforms
    Function("np.matmul np.dot .dot np.vecdot np.outer", "a, b, /"),
    Function("np.trace .trace", "a, /, *, axis1=0, axis2=1"),
    Function("np.linalg.inv np.linalg.det np.linalg.slogdet np.linalg.eigh", "a, /", "fc"),
    Function("np.linalg.solve", "a, b, /", "fc"),
    Function("scipy.optimize.linear_sum_assignment", "a, /, maximize=False", "if"),
    Function("np.fft.rfft", "a, /, n=None, *, norm=None, out=None", "if"),
    Function("np.fft.irfft", "a, /, n=None, *, norm=None, out=None", "ifc"),
    Function("scipy.fft.rfft", "a, /, n=None, *, norm=None", "if"),
    Function("scipy.fft.irfft", "a, /, n=None, *, norm=None", "ifc"),
    # Making, converting and rearranging
    Function("np.empty np.zeros np.ones", "shape, dtype=None", charge="free"),
    Function("np.full", "shape, fill_value, dtype=None", charge="free"),
    Function("np.empty_like np.zeros_like np.ones_like", "a, /, dtype=None", charge="free"),
    Function("np.full_like", "a, /, fill_value, dtype=None", charge="free"),
    Function("np.eye", "n, m=None, /, *, dtype=None", "i", "free"),
    Function("np.arange range", "*ends", "i", "free"),
    Function("np.array np.asarray np.ascontiguousarray", "x, /, dtype=None", charge="free"),
    Function(".astype", "x, /, dtype, *, copy=True", charge="free"),
    Function("np.copy .copy .item .tolist", "x, /", charge="free"),
    Function(".fill", "a, value, /", charge="free"),
    Function("np.concatenate np.stack", "arrays, /, axis=0, *, dtype=None", charge="free"),
    Function("np.vstack np.hstack", "arrays, /, *, dtype=None", charge="free"),
    Function("np.append", "a, b, /", charge="free"),
    Function("np.tile", "a, /, reps", charge="free"),
    Function("np.take .take", "a, /, indices, axis=None", charge="free"),
    Function("np.ravel .ravel .flatten", "a, /", charge="free"),
    Function("np.reshape", "a, shape, /", charge="free"),
    Function(".reshape", "a, /, *shape", charge="free"),
    Function("np.transpose", "a, axes=None, /", charge="free"),
    Function(".transpose", "a, /, *axes", charge="free"),
    Function("np.swapaxes .swapaxes", "a, axis1, axis2, /", charge="free"),
    Function("np.diagonal .diagonal", "a, /, *, axis1=0, axis2=1", charge="free"),
    # Python's own
    Function("int float np.int32 np.int64 np.float32 np.float64", "x, /", "bif", "free"),
    Function("np.complex64 np.complex128", "x, /", charge="free"),
    Function("complex", "x, y=None, /", charge="free"),
    Function("bool len tuple list", "items, /", charge="free"),
    Function("min max", "*values", "bif"),
    Function("sum", "items, /, start=0"),
    Function("any all", "items, /", charge="free"),
    Function("enumerate", "items, /, start=0", charge="free"),
    Function("zip", "*items, strict=False", charge="free"),
    Function("map", "*items", charge="free"),
    # Counted, but not exported
    Function("sub", charge="add"),
    Function("eq ge gt le lt ne", charge="other"),
    Function("arccos arctan expit floordiv mod", charge="slow"),
    Function(
        "array_split atleast_2d broadcast_arrays broadcast_to column_stack copyto delete", charge="free"
    ),
    Function(
        "diag expand_dims fill_diagonal flip identity moveaxis nonzero pad put_along_axis", charge="free"
    ),
    Function("repeat roll sliding_window_view split squeeze take_along_axis tril triu view", charge="free"),
    Function(
        "callable getattr iscomplexobj isinstance isrealobj iter ndim next print replace", charge="free"
    ),
    Function("shape size", charge="free"),
)

EXPORTED = {name: row for row in TABLE if row.takes is not None for name in row.names.split()}
CHARGED_AS = {
    name.rpartition(".")[2]: row.charge for row in TABLE if row.charge for name in row.names.split()
}
