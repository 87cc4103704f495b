import pytest

from check_python import obstacle


@pytest.mark.parametrize("minor", [11, 14])
@pytest.mark.parametrize(
    "machine", [("Linux", "x86_64"), ("Darwin", "arm64"), ("Windows", "AMD64")]
)
def test_a_python_that_the_pins_allow_passes(minor, machine):
    assert obstacle(minor, *machine, has_ensurepip=True) == ""


@pytest.mark.parametrize("minor", [9, 10, 15])
def test_another_version_is_named_with_the_way_to_choose_one(minor):
    message = obstacle(minor, "Linux", "x86_64", has_ensurepip=False)
    assert f"this is 3.{minor}." in message and "make PYTHON=python3.11" in message


def test_the_missing_debian_package_is_named():
    assert "apt install python3.12-venv" in obstacle(12, "Linux", "x86_64", has_ensurepip=False)


def test_an_intel_mac_is_not_sent_to_fetch_another_version():
    assert "Intel Macs" in obstacle(9, "Darwin", "x86_64", has_ensurepip=True)
