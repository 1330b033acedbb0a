"""numba's compiler, less the work that kernels do not need.

numba optimises each function three times and turns it into machine code, and then does so again
in each of its callers. Here a helper stays as it was written until a kernel takes it in, and the
kernel is optimised once.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import (
    codegen,
    compiler,
    compiler_machinery,
    targetconfig,
    typed_passes,
    untyped_passes,
)

from bootjack.compiled.loops import Lowering

# Kernels have no closures, array expressions, `with` blocks, or overloads that numba must inline.
_NEEDLESS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,  # it releases references, and kernels count none
    typed_passes.AnnotateTypes,  # for `inspect_types`
)


class _Kernel(codegen.JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(2)
        options.loop_vectorization = True
        options.loop_unrolling = False  # a pack is already several registers wide
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Helper(_Kernel):
    """Only kernels call it, so it has no machine code, nor any Python objects to attach."""

    codegen = SimpleNamespace(set_env=lambda name, env: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _Caller(compiler.Flags):
    """The options that a function hands down to those that it calls.

    numba compiles a helper again for each caller whose options differ in any way, and compares them
    at length on every look-up.
    """

    __hash__ = object.__hash__

    def __init__(self, *, forceinline: bool) -> None:
        super().__init__()
        options = {"nrt": False, "error_model": "numpy", "forceinline": forceinline}
        for option, value in options.items():
            setattr(self, option, value)


class _Passes(compiler_machinery.PassManager):
    callers = (_Caller(forceinline=False), _Caller(forceinline=True))

    def run(self, state: Any) -> None:
        with targetconfig.ConfigStack().enter(self.callers[state.flags.forceinline]):
            super().run(state)


class ForKernels(compiler.Compiler):
    library = _Kernel

    def define_pipelines(self) -> list[Any]:
        (usual,), passes = super().define_pipelines(), _Passes("bootjack")
        for step, description in usual.passes:
            if step not in _NEEDLESS:
                own = Lowering if step is typed_passes.NativeLowering else step
                passes.add_pass(own, description)
        passes.finalize()
        return [passes]

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class ForHelpers(ForKernels):
    library = _Helper
