"""Finding GPUs through a made-up NVML, and matching them to a made-up CUDA's."""

from types import SimpleNamespace

import pynvml
import pytest
import torch

from evoq.devices import hardware
from evoq.errors import Failure
from evoq.learning.tensors import torch_device

GB = 10**9
UUIDS = ["GPU-8932f937-d72c", "GPU-89ab0c11-4106", "GPU-5f0e77aa-c12f"]


@pytest.fixture
def nvml(gpus, monkeypatch):
    """Three GPUs with 10, 20 and 30 GB free. `nvml(call, {handle: answer or error code})` alters them."""
    gpus(free=[10, 20, 30])

    def alter(call, answers):
        usual = getattr(pynvml, call)

        def answer(*key):
            key = key[0] if len(key) == 1 else key
            if isinstance(answers.get(key), pynvml.NVMLError):
                raise answers[key]
            return answers[key] if key in answers else usual(key)

        monkeypatch.setattr(pynvml, call, answer)

    alter("nvmlDeviceGetUUID", dict(enumerate(UUIDS)))
    return alter


@pytest.fixture
def split(nvml):
    """GPU 0 is split by MIG, and this process may use its second and third partitions."""
    denied, absent = error("NO_PERMISSION"), error("NOT_FOUND")
    nvml("nvmlDeviceGetMigMode", {0: [1, 1]})
    nvml("nvmlDeviceGetMaxMigDeviceCount", {0: 3})
    nvml("nvmlDeviceGetMigDeviceHandleByIndex", {(0, 0): absent, (0, 1): "a", (0, 2): "b"})
    nvml("nvmlDeviceGetHandleByUUID", {"MIG-a": "a", "MIG-b": "b"})
    nvml("nvmlDeviceGetUUID", {"a": "MIG-a", "b": "MIG-b"})
    nvml("nvmlDeviceGetMemoryInfo", {0: denied, "a": memory(4), "b": memory(3)})
    nvml("nvmlDeviceGetUtilizationRates", dict.fromkeys([0, "a", "b"], error("NOT_SUPPORTED")))


@pytest.fixture
def cuda(monkeypatch):
    """Make torch report GPUs with these UUIDs, in this order."""

    def install(*uuids):
        found = [SimpleNamespace(uuid=uuid[4:]) for uuid in uuids]
        monkeypatch.setattr(torch.cuda, "init", lambda: None)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(found))
        monkeypatch.setattr(torch.cuda, "get_device_properties", found.__getitem__)

    return install


def error(name):
    return pynvml.NVMLError(getattr(pynvml, f"NVML_ERROR_{name}"))


def memory(free):
    return SimpleNamespace(free=free * GB, total=5 * GB)


def free():
    gpus = hardware.gpus()
    assert [gpu.number for gpu in gpus] == list(range(len(gpus)))
    return [gpu.free / GB for gpu in gpus]


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        ("2, 0", [30, 10]),
        (UUIDS[1], [20]),
        ("GPU-5f,GPU-893", [30, 10]),
        ("2,GPU-89,0", [30]),  # two GPUs begin so
        ("1,7,0", [20]),
        ("1,-1,0", [20]),
        ("", []),
        ("NoDevFiles", []),
    ],
)
def test_cuda_visible_devices_chooses_and_orders_the_gpus(nvml, monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert free() == expected


@pytest.mark.parametrize("cause", ["GPU_IS_LOST", "NO_PERMISSION", "UNKNOWN"])
@pytest.mark.parametrize("call", ["GetHandleByIndex", "GetUUID", "GetName", "GetMemoryInfo"])
def test_an_error_on_one_gpu_hides_no_other(nvml, monkeypatch, call, cause):
    nvml(f"nvmlDevice{call}", {0: error(cause)})
    assert free() == [20, 30]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-5f")
    assert free() == [30]


def test_a_split_gpu_reports_its_partitions_memory(split, monkeypatch):
    assert hardware.gpus()[0] == hardware.Gpu(0, "MIG-a", "GPU", 4 * GB, 5 * GB, None)
    for visible, expected in [("0", [4]), ("GPU-893", [4]), ("MIG-b", [3]), ("MIG-c", [])]:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert free() == expected


def test_a_split_gpu_with_no_partition_is_not_offered(split, nvml):
    nvml("nvmlDeviceGetMaxMigDeviceCount", {0: 1})
    assert free() == [20, 30]


def test_a_gpu_that_shares_main_memory_reports_that(nvml, monkeypatch):
    monkeypatch.setattr(hardware, "host_memory", lambda: (100 * GB, 128 * GB))
    nvml("nvmlDeviceGetMemoryInfo", {1: error("NOT_SUPPORTED")})
    assert free() == [10, 100, 30]


def test_a_number_reaches_the_same_gpu_in_whatever_order_cuda_started(nvml, cuda):
    cuda(UUIDS[2], UUIDS[0], UUIDS[1])
    found = [str(torch_device(name)) for name in ["cuda:0", "cuda:1", "cuda:2", "cuda", "cpu"]]
    assert found == ["cuda:1", "cuda:2", "cuda:0", "cuda:1", "cpu"]


def test_a_gpu_that_cuda_cannot_see_is_never_swapped_for_another(nvml, cuda, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    cuda(UUIDS[2])
    with pytest.raises(Failure, match="CUDA_DEVICE_ORDER=PCI_BUS_ID"):
        torch_device("cuda:0")
    with pytest.raises(Failure, match="no GPU cuda:1"):
        torch_device("cuda:1")


@pytest.mark.parametrize("reported", ["MIG-b", UUIDS[0]])
def test_a_partition_is_reached_under_either_uuid(split, cuda, monkeypatch, reported):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-b")
    cuda(reported)
    assert torch_device("cuda:0") == torch.device("cuda:0")
