import pytest
from hypothesis import given, settings, strategies as st

from opreg.errors import UserError
from opreg.toolchain.version import Version, read_version

INFO = "x86_64-linux/ascend_toolkit_install.info"


def read(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return read_version(root, "x86_64")[0].name


def test_releases_sort_in_the_order_of_publication():
    names = [
        "8.0.T63",
        "8.0.RC3",
        "8.0.0",
        "8.2.RC1.alpha002",
        "8.2.RC1",
        "8.2.RC2",
        "8.5.0",
        "9.0.0-beta.2",
        "9.0.0",
        "9.0.1",
        "9.10.0",
    ]
    assert sorted(set(names), key=lambda name: Version.parse(name).order) == names
    assert Version.parse("9.0.0.beta2").order == Version.parse("9.0.0-beta.2").order


@settings(derandomize=True, max_examples=200, database=None)
@given(st.text("0123456789.-_RCbeta/ ", max_size=16))
def test_what_parses_is_safe_in_a_folder_name(text):
    version = Version.parse(text)
    assert version is None or (version.starts_with(version) and not {"/", " "} & set(version.name))


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({INFO: "innerversion=V100R001C25\nversion=8.5.0\ncompatible_version=[V100R001C15]"}, "8.5.0"),
        ({INFO: "\ufeffVersion = 8.3.RC2 \r\narch=x86_64\r\n"}, "8.3.RC2"),
        ({"x86_64-linux/ascend_all_cann_install.info": "version=9.0.0-beta.2"}, "9.0.0-beta.2"),
        ({"compiler/version.info": "Version=7.7.0.1.238\nversion_dir=8.1.RC1\n"}, "8.1.RC1"),
        ({"share/info/asc-devkit/version.info": "Version=9.1.0\nversion_dir=cann\n"}, "9.1.0"),
        ({"version.cfg": "# version: 1.0\ntoolkit_running_version=[8.2.0.2.220:8.2.RC2]\n"}, "8.2.RC2"),
        ({"include/version/asc_devkit_version.h": '#define ASC_DEVKIT_VERSION_STR "9.1.0"\n'}, "9.1.0"),
        ({INFO: "", "compiler/version.info": "Version=8.5.1"}, "8.5.1"),
    ],
)
def test_each_kind_of_version_file(tmp_path, files, name):
    assert read(tmp_path, files) == name


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"compiler/version.info": "[PACKAGE]\nName=mindstudio-profiler\nVersion=26.0.0"}, "not CANN"),
        ({INFO: "version=latest"}, '"latest" is not a release name'),
        ({INFO: "innerversion=8.5.0"}, "has no version"),
        ({INFO + "/x": ""}, "Is a directory"),
    ],
)
def test_an_unreadable_version_names_the_file(tmp_path, files, cause):
    with pytest.raises(UserError, match=f"{tmp_path}/.*{cause}"):
        read(tmp_path, files)
