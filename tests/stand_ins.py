"""cuML and cuDF, played by scikit-learn and pandas. Each records the calls that it gets."""

import io
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np
from sklearn import svm


def install(monkeypatch, name, **members):
    module = ModuleType(name)
    module.__spec__ = ModuleSpec(name, None)
    vars(module).update(members)
    monkeypatch.setitem(sys.modules, name, module)
    return module


def install_cuml(monkeypatch, xp):
    """Install a cuML that takes and returns only arrays of `xp`; return its list of calls."""
    calls = []

    def from_device(array, dimensions):
        assert isinstance(array, xp.ndarray), "cuML was given a host array"
        assert array.ndim == dimensions
        assert array.dtype in (np.float32, np.float64)
        return array.get()

    def adapter(name, estimator, attributes, own_options):
        class Adapter:
            def __init__(self, **options):
                calls.append((name, "__init__", 0, set(options)))
                assert options["output_type"] == "cupy"
                self._host = estimator(
                    **{key: value for key, value in options.items() if key not in own_options}
                )

            def fit(self, features, labels, **options):
                calls.append((name, "fit", 2, set(options)))
                weights = options.get("sample_weight")
                self._host.fit(
                    from_device(features, 2),
                    from_device(labels, 1),
                    None if weights is None else from_device(weights, 1),
                )
                for attribute in attributes:
                    setattr(self, attribute, xp.asarray(getattr(self._host, attribute)))
                return self

            def decision_function(self, features):
                calls.append((name, "decision_function", 1, set()))
                return xp.asarray(self._host.decision_function(from_device(features, 2)))

        return Adapter

    def linear_svc(C, penalized_intercept=False):
        """In cuML the gradient of the squared hinge is halved, and the bias is free by default."""
        return svm.LinearSVC(
            C=C / 2, dual=False, intercept_scaling=1 if penalized_intercept else 1e3
        )

    module = install(
        monkeypatch,
        "cuml.svm",
        SVC=adapter("SVC", svm.SVC, ("support_", "dual_coef_", "intercept_"), {"output_type"}),
        LinearSVC=adapter("LinearSVC", linear_svc, ("coef_", "intercept_"), {"output_type"}),
    )
    install(monkeypatch, "cuml", svm=module)
    return calls


class DeviceFrame:
    """A cuDF frame or series, which is of no use until it is copied to the host."""

    def __init__(self, host):
        self._host = host
        if hasattr(host, "columns"):
            self.columns = host.columns

    def __getitem__(self, name):
        return DeviceFrame(self._host[name])

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a host array is not allowed")

    def to_pandas(self):
        return self._host


def install_cudf(monkeypatch):
    import pandas as pd

    calls = []

    def read_csv(source, **options):
        calls.append((None, "read_csv", 1, set(options)))
        assert len(options["sep"]) == len(options["lineterminator"]) == 1
        text = source.read()
        if text.count(b'"') % 2:  # cuDF loses what follows a quotation mark that is not closed
            text = text.rpartition(b'"')[0]
        cells = pd.read_csv(io.BytesIO(text), **options)
        # cuDF reads an empty field as a null.
        return DeviceFrame(
            cells.apply(
                lambda column: column.cat.remove_categories({""} & set(column.cat.categories))
            )
        )

    install(monkeypatch, "cudf", read_csv=read_csv, DataFrame=DeviceFrame, Series=DeviceFrame)
    return calls


class DeviceArray(np.ndarray):
    """A CuPy array, which refuses arithmetic with host arrays."""

    __cuda_array_interface__ = None

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        assert not any(type(each) is np.ndarray and each.ndim for each in inputs), (
            "host and device arrays were mixed"
        )
        if "out" in options:
            options["out"] = tuple(each.view(np.ndarray) for each in options["out"])
        return _on_device(
            getattr(ufunc, method)(
                *(
                    each.view(np.ndarray) if isinstance(each, DeviceArray) else each
                    for each in inputs
                ),
                **options,
            )
        )

    def set(self, array):
        assert (type(array), array.shape, array.dtype) == (np.ndarray, self.shape, self.dtype)
        assert array.flags.c_contiguous
        self.view(np.ndarray)[...] = array

    def get(self):
        return np.array(self.view(np.ndarray))


def _on_device(value):
    return value.view(DeviceArray) if isinstance(value, np.ndarray) else value


def install_cupy(monkeypatch, card):
    """Install a CuPy whose one device has two small multiprocessors, and is otherwise `card`."""
    from contextlib import nullcontext

    from tests.warps import poisoned

    def allocating(function):
        def call(*arguments, **options):
            array = function(*arguments, **options)
            if array.nbytes > card.free:
                raise MemoryError(f"Out of memory allocating {array.nbytes:,} bytes.")
            return _on_device(
                np.array(array, order="K") if isinstance(array, np.ndarray) else array
            )

        return call

    class Device:
        compute_capability = property(lambda self: "{}{}".format(*card.capability))

        def __init__(self):
            self.attributes = {"MultiProcessorCount": 2, "MaxRegistersPerMultiprocessor": 16384}

        mem_info = property(lambda self: (card.free, 0))

    functions = (
        "asarray ascontiguousarray zeros ones full arange stack concatenate cumsum searchsorted "
        "where unpackbits"
    )
    pool = SimpleNamespace(free_bytes=lambda: 0, used_bytes=lambda: 0, get_limit=lambda: 0)

    def properties(number):
        major, minor = card.capability
        return {"name": card.name, "major": major, "minor": minor, "totalGlobalMem": 2**30}

    cuda = SimpleNamespace(
        Device=Device,
        Stream=SimpleNamespace(ptds=nullcontext()),
        get_current_stream=lambda: SimpleNamespace(ptr=card.stream),
        get_allocator=lambda: card.allocator,
        set_allocator=lambda allocator: setattr(card, "allocator", allocator),
        runtime=SimpleNamespace(
            getDevice=lambda: 0,
            getDeviceCount=lambda: 1,
            getDeviceProperties=properties,
            driverGetVersion=lambda: 13000,
        ),
    )
    return install(
        monkeypatch,
        "cupy",
        **{name: allocating(getattr(np, name)) for name in functions.split()},
        empty=allocating(poisoned),
        ndarray=DeviceArray,
        asnumpy=lambda array: array.get(),
        get_default_memory_pool=lambda: pool,
        cuda=cuda,
    )
