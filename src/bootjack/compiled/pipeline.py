"""numba's compiler, less the work that kernels do not need.

numba optimises each function three times and turns it into machine code, and then does so again
in each of its callers. Here a helper stays as it was written until a kernel takes it in, and the
kernel is optimised once.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, typed_passes, untyped_passes

# Kernels have no closures, array expressions, `with` blocks, or overloads that numba must inline.
_NEEDLESS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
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


class ForKernels(compiler.Compiler):
    library = _Kernel

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class ForHelpers(ForKernels):
    library = _Helper
