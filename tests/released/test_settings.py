"""An opreg.yaml with every setting. Nothing is built, so nothing reaches its executor."""

import json

SETTINGS = {
    "backend": ["probe"],
    "dtype": ["float16", "float32"],
    "profile": ["default"],
    "ranks": ["2"],
    "case": "n:8",
    "seed": 7,
    "timeout": 30,
    "target": "host",
    "cann": "8.5",
    "catlass": "third_party/catlass",
    "apace": "third_party/apace",
    "tilelang": "third_party/tilelang",
    "cxx": "c++",
    "cxxflags": ["-DONE=1", "-DTWO=a b"],
    "linkflags": ["-lm"],
    "debug": True,
    "sanitize": False,
    "cache": "shared-cache",
    "cache_size": 64,
    "executor": "tls://127.0.0.1:8786",
    "launcher": ["env"],
    "wheel_name": "my_ops",
    "wheel_version": "1.10",
}


def facts(project, *words, env=None):
    return json.loads(project.opreg("explain", "probe", "--json", *words, env=env).stdout)["variants"][0]


def test_every_setting_reaches_a_plugin(released_project):
    found = facts(released_project("settings"))
    assert {name: found["settings"][name] for name in SETTINGS} == SETTINGS
    assert "probe" in found["settings"]["op"] and found["chip"] == "Ascend910B4"


def test_the_command_line_beats_the_environment_which_beats_the_file(released_project):
    env = {"OPREG_SEED": "8", "OPREG_CATLASS": "/a", "OPREG_APACE": "/b", "OPREG_TILELANG": "/c"}
    found = facts(released_project("settings"), "seed=9", "apace=/d", env=env)["settings"]
    assert [found[name] for name in ("seed", "catlass", "apace", "tilelang")] == [9, "/a", "/d", "/c"]
