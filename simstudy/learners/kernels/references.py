"""A named tuple passed by its address.

Numba passes one by value, as seven or more numbers for each of its arrays. With dozens of arrays,
that makes up most of the code to compile.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        super().__init__(f"Reference({target})")
        self.target = target

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "Reference", (self.target,)


register_model(_Reference)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return kind.target[kind.target.fields.index(name)]


@lower_getattr_generic(_Reference)
def _field(context: Any, builder: Any, kind: Any, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(kind.target).as_pointer())
    place = kind.target.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, whole, 0, place))
    if context.enable_nrt:
        context.nrt.incref(builder, kind.target[place], value)
    return value


@intrinsic
def by_reference(_: Any, fields: Any) -> Any:
    """Stands in for an argument of a kernel, until that returns."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, values[0]), cgutils.voidptr_t)

    return _Reference(fields)(fields), generate
