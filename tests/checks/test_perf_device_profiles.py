from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from opreg.checks.perf_device.launches import REPEATS, WARM_UP
from opreg.checks.perf_device.msprof import ProfilerError, per_call
from opreg.checks.perf_device.profiles import Task, load_profile, read_profile
from opreg.errors import UserError

SUMMARY = (
    "Device_id,Op Name,OP Type,Task Start Time(us),Task Duration(us),Block Num,Input Shapes,aicore_time(us),"
    "aic_total_cycles,aic_scalar_time(us),aic_scalar_ratio,aiv_vec_ratio,cube_utilization(%)\n"
    '1,gemm,N/A,17000.5\t,9.5,24,"""8,3;2""",9.0,4000,0.75,0.125,N/A,76.5\n'
    "1,copy,N/A,17020.5\t,N/A,0,N/A,N/A,N/A,N/A,N/A,N/A,N/A\n"
)
HEADER, BODY = SUMMARY.split("\n", 1)
PIPES = {"aic_time": 9.0, "aic_scalar_time": 0.75, "aic_scalar_ratio": 0.125, "cube_utilization": 76.5}


@pytest.mark.parametrize(
    "raw",
    [
        SUMMARY.encode(),
        SUMMARY.replace("\n", ",\r\n").encode("utf-8-sig"),
        SUMMARY.replace("Op Name", "OP Name").replace("Num", "Dim").replace("(us)", "(μs)").encode("utf-16"),
        SUMMARY.replace("(us)", "(µs)").encode("cp1252"),
        f"Report of Monday,,\n,,\n{SUMMARY}".replace("\n1,copy", "\n   \n1,copy").encode(),
        SUMMARY.replace(",", ";").replace(".", ",").encode(),
        (HEADER.replace("_", " ").title() + "\n" + BODY).encode(),
        (HEADER.replace(" ", "_").replace("(us)", "_us").upper() + "\n" + BODY).encode(),
        SUMMARY.replace("Duration(us)", "Duration [ns]").replace(",9.5,", ',"9,500",').encode(),
        SUMMARY.replace("0.125", "12.5%").replace("76.5", "76.5%").encode(),
        SUMMARY.replace(",9.5,", ',"9,5",').encode(),
        f"{SUMMARY}Total,,,,9.5\n".encode(),
    ],
)
def test_op_summary_is_read_by_its_titles(tmp_path, raw):
    folder = tmp_path / "PROF_000001_20260101/mindstudio_profiler_output"
    folder.mkdir(parents=True)
    (folder / "op_summary_20260101.csv").write_bytes(raw)
    assert read_profile(tmp_path) == [Task("gemm", 9.5, 1, 24, PIPES)]


def test_pipes_without_a_prefix_are_read_and_other_columns_are_named(tmp_path):
    (tmp_path / "op_summary.csv").write_text(
        "Op Name,Task Duration(us),vec_exe_time(us),mac_exe_ratio,mte2_time(ms),ub_read_bw(GB/s),Task Wait Time(us)\n"
        "Sum,7.0,2.5,0.5,0.004,80,1\n"
    )
    tasks, [warning] = load_profile(tmp_path)
    assert tasks == [
        Task("Sum", 7.0, None, None, {"vec_exe_time": 2.5, "mac_exe_ratio": 0.5, "mte2_time": 4.0})
    ]
    assert warning.message == "columns not read: ub_read_bw(GB/s), Task Wait Time(us)"


def test_an_endless_file_is_refused():
    with pytest.raises(UserError, match="/dev/zero:1:1: the file is larger than the limit of 256 MiB"):
        read_profile(Path("/dev/zero"))


def test_the_figures_of_msprof_op_are_averaged_over_the_cores_that_have_them(tmp_path):
    (tmp_path / "OpBasicInfo_1.csv").write_text(
        "Op Name,Task Duration(us),Block Dim,Device Id,\nmix,96.0,2,0,\n"
    )
    (tmp_path / "PipeUtilization_1.csv").write_text(
        "block_id,sub_block_id,aic_cube_time(us),aiv_mte2_ratio,aiv_mte2_active_bw(GB/s),\n"
        "0,cube0,8.0,NA,NA,\n0,vector0,NA,0.25,2.7,\n0,vector1,NA,0.75,2.7,\n"
    )
    expected = [Task("mix", 96.0, 0, 2, {"aic_mac_time": 8.0, "aiv_mte2_ratio": 0.5})]
    assert read_profile(tmp_path) == read_profile(tmp_path / "PipeUtilization_1.csv") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r":1:1: the file is empty"),
        ("Op Name,Count\nadd,1\n", r":1:1: there is no column"),
        ("Op Name;Task Duration(us)\nadd;13,360\n", r":2:1: .* may be 13.36 or 13360"),
        ("Op Name,Task Duration(cycles)\nadd,1\n", "no known unit of time"),
        (SUMMARY.replace("9.5", "fast"), r':2:1: "fast" under "task duration\(us\)"'),
        (SUMMARY.replace("9.5", "nan"), "is not a number"),
        (SUMMARY[:-30], ":3:1: the row is cut short"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, text, message):
    (tmp_path / "op_summary.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_profile(tmp_path)


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(st.integers(0, len(SUMMARY)), st.text('",\n\r\0\t;9e-', max_size=4))
def test_damage_never_gives_a_traceback(tmp_path_factory, at, insert):
    path = tmp_path_factory.getbasetemp() / "op_summary.csv"
    path.write_text(SUMMARY[:at] + insert + SUMMARY[at:])
    try:
        assert all(isinstance(task.microseconds, float) for task in read_profile(path))
    except UserError as error:
        assert str(path) in str(error)


def test_a_call_is_the_sum_of_its_kernels_after_the_warm_up():
    def call(scale):
        return [
            Task("a", 1.0 * scale, 0, 1, {"aiv_vec_time": 1.0, "aiv_vec_ratio": 1.0}),
            Task("b", 3.0 * scale, 0, 1, {"aiv_vec_time": 0.0, "aiv_vec_ratio": 0.0}),
        ]

    tasks = call(100) * WARM_UP + [Task("memset", 500.0, 0, 1, {}), *call(1)] * REPEATS
    assert per_call(tasks) == ([4.0] * REPEATS, {"aiv_vec_time": 1.0, "aiv_vec_ratio": 0.25})
    with pytest.raises(ProfilerError, match="24 launches of b in 25 calls"):
        per_call(tasks[:-1])
    with pytest.raises(ProfilerError, match="no kernel"):
        per_call([])
