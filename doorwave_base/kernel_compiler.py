"""Spares Numba the work that our kernels do not need, since compiling is most of a first run.

Numba optimizes every function and turns it into machine code, and then does both again inside each
of its callers. A step that is only ever inlined needs that once, in the kernel that holds it.
"""

import gc
import operator
from functools import cache
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.datamodel import default_manager, models
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonRewrites

from doorwave_base.errors import PACKAGES


class KernelCompiler(Compiler):
    """Numba's pipeline, with less time spent on typing and on collecting garbage."""

    def compile_extra(self, func: Any) -> Any:
        self.state.typingctx = _MemoizedTyping(self.state.typingctx)
        # The collector would scan Numba's many small objects again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()


class InlinedStep(CPUDispatcher):
    """A function that only kernels can call. It is compiled as far as LLVM's IR."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, {}, options | {"nopython": True}, _StepCompiler)

    def __call__(self, *_: Any) -> None:
        raise TypeError(f"{self.py_func.__name__} can be called only from a kernel")

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Treat constants as variables, or each one would compile the function anew."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, cres: Any) -> None:
        """Let kernels find the IR. Numba files it by entry point, so the descriptor stands in."""
        self.targetctx.insert_user_function(cres.fndesc, cres.fndesc, [cres.library])
        kept = cres._replace(entry_point=cres.fndesc, type_annotation=None)  # which is large
        self.overloads[cres.signature.args] = kept


class _StepCompiler(KernelCompiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _IrLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        (pipeline,) = super().define_pipelines()
        # That pass fuses array expressions, and a step allocates no arrays.
        pipeline.passes = [entry for entry in pipeline.passes if entry[0] is not NopythonRewrites]
        return [pipeline]


class _MemoizedTyping:
    """A typing context that types arithmetic on numbers once. Numba tries every ufunc each time."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        called = getattr(function, "typing_key", None)
        is_operator = getattr(called, "__module__", None) == operator.add.__module__
        if is_operator and all(isinstance(arg, types.Number | types.Boolean) for arg in args):
            return _operator_signature(self._context, function, tuple(args))
        return self._context.resolve_function_type(function, args, kws)


@cache
def _operator_signature(context: Any, function: Any, args: tuple) -> Any:
    return context.resolve_function_type(function, args, {})


class _IrLibrary(JITCodeLibrary):
    """Simplifies a function, and leaves inlining, vectorizing and machine code to the kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WholeTupleModel(models.TupleModel):
    """Passes a tuple as one value. Numba would take its arrays apart into hundreds of arguments."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def _named_tuple_model(manager: Any, kind: Any) -> Any:
    """Other people's tuples keep Numba's model, which their cached functions rely on."""
    is_ours = kind.instance_class.__module__.partition(".")[0] in PACKAGES
    return (_WholeTupleModel if is_ours else models.TupleModel)(manager, kind)


default_manager.register(types.NamedTuple, _named_tuple_model)
