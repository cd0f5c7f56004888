import numpy as np

ZEROS = np.zeros(64, np.float32)


def test_a_line_warns_once_and_the_kernel_goes_on(kernels):
    built = kernels("warnings.asc")
    built.warnings()
    for _ in range(2):
        assert built.run("doubtful", ZEROS, ZEROS).sum() == 4
        [warning] = built.warnings()
        assert warning.endswith("warnings.asc:6: vector core 0: [usage] Doubt: in turn 0")
    assert built.warnings() == []
