"""Speeds up Triton's interpreter with caches, and by skipping its overflow checks. No value changes."""

from dataclasses import replace
from functools import cache

from triton.language import core, semantic
from triton.runtime import interpreter


def speed_up_interpreter():
    _patch_language_once()
    _cache_types()
    _skip_broadcast_of_equal_shapes()
    builder = interpreter.interpreter_builder
    builder.options = replace(builder.options, sanitize_overflow=False)


def _patch_language_once():
    patch_once = cache(interpreter._patch_lang)

    def call_function(function, *arguments, **options):
        patch_once(function.fn)
        return function.rewrite()(*arguments, **options)

    interpreter.InterpretedFunction.__call__ = call_function


def _cache_types():
    """Every operation builds a block type, a tensor's shape and a table of NumPy's types."""
    initialize_type, initialize_tensor = core.block_type.__init__, core.tensor.__init__
    get_numpy_type = interpreter._get_np_dtype
    type_attributes, tensor_attributes, numpy_types = {}, {}, {}

    def initialize_type_from_cache(block_type, element_type, shape):
        key = element_type.name, *map(int, shape)
        if key not in type_attributes:
            initialize_type(block_type, element_type, shape)
            type_attributes[key] = dict(vars(block_type))
        vars(block_type).update(type_attributes[key])

    def initialize_tensor_from_cache(tensor, handle, value_type):
        if value_type.name not in tensor_attributes:
            initialize_tensor(tensor, handle, value_type)
            tensor_attributes[value_type.name] = dict(vars(tensor))
        vars(tensor).update(tensor_attributes[value_type.name], handle=handle)

    def get_cached_numpy_type(value_type):
        if value_type.name not in numpy_types:
            numpy_types[value_type.name] = get_numpy_type(value_type)
        return numpy_types[value_type.name]

    core.block_type.__init__ = initialize_type_from_cache
    core.tensor.__init__ = initialize_tensor_from_cache
    interpreter._get_np_dtype = get_cached_numpy_type


def _skip_broadcast_of_equal_shapes():
    broadcast = semantic.TritonSemantic.broadcast_impl_value

    def broadcast_if_needed(self, left, right):
        has_equal_shapes = left.type.is_block() == right.type.is_block() and (
            not left.type.is_block() or left.type.shape.values == right.type.shape.values
        )
        return (left, right) if has_equal_shapes else broadcast(self, left, right)

    semantic.TritonSemantic.broadcast_impl_value = broadcast_if_needed
