"""bare_vulkan.py NAME opens the Vulkan device of that name, and then does nothing.

Its CPU time is therefore the driver's own, which no daemon can avoid. It prints a line once the
device is open, and ends with its standard input.
"""

import ctypes
import sys
from ctypes import POINTER, Structure, byref, c_float, c_uint32, c_void_p, pointer
from typing import Any

# These are from vulkan_core.h: three VkStructureTypes, and VkPhysicalDeviceProperties' layout.
INSTANCE_INFO, QUEUE_INFO, DEVICE_INFO = 1, 2, 3
NAME_OFFSET, PROPERTIES_BYTES = 20, 1024
MAX_DEVICES = 64
Fields = list[tuple[str, Any]]
HEADER: Fields = [("type", c_uint32), ("next", c_void_p), ("flags", c_uint32)]
LISTS: Fields = [
    *[("layer_count", c_uint32), ("layers", c_void_p)],
    *[("extension_count", c_uint32), ("extensions", c_void_p)],
]


class InstanceInfo(Structure):
    _fields_ = (*HEADER, ("application", c_void_p), *LISTS)


class QueueInfo(Structure):
    _fields_ = (*HEADER, ("family", c_uint32), ("count", c_uint32), ("priority", POINTER(c_float)))


class DeviceInfo(Structure):
    _fields_ = (
        *(*HEADER, ("queue_count", c_uint32), ("queues", POINTER(QueueInfo))),
        *(*LISTS, ("features", c_void_p)),
    )


def check(result: int, function: str) -> None:
    if result < 0:
        sys.exit(f"bare_vulkan.py: {function} returned {result}")


def find_device(vulkan: ctypes.CDLL, instance: c_void_p, name: str) -> c_void_p:
    count, devices = c_uint32(MAX_DEVICES), (c_void_p * MAX_DEVICES)()
    result = vulkan.vkEnumeratePhysicalDevices(instance, byref(count), devices)
    check(result, "vkEnumeratePhysicalDevices")
    for device in map(c_void_p, devices[: count.value]):
        properties = ctypes.create_string_buffer(PROPERTIES_BYTES)
        vulkan.vkGetPhysicalDeviceProperties(device, properties)
        if properties.raw[NAME_OFFSET:].partition(b"\0")[0].decode() == name:
            return device
    sys.exit(f"bare_vulkan.py: there is no device {name}")


def main() -> None:
    vulkan, instance, device = ctypes.CDLL("libvulkan.so.1"), c_void_p(), c_void_p()
    result = vulkan.vkCreateInstance(byref(InstanceInfo(INSTANCE_INFO)), None, byref(instance))
    check(result, "vkCreateInstance")
    queue = QueueInfo(QUEUE_INFO, count=1, priority=pointer(c_float(1)))
    info = DeviceInfo(DEVICE_INFO, queue_count=1, queues=pointer(queue))
    physical = find_device(vulkan, instance, sys.argv[1])
    check(vulkan.vkCreateDevice(physical, byref(info), None, byref(device)), "vkCreateDevice")
    print("open", flush=True)
    sys.stdin.read()
    vulkan.vkDestroyDevice(device, None)
    vulkan.vkDestroyInstance(instance, None)


if __name__ == "__main__":
    main()
