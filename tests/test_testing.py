import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncutws import testing
from ncutws.testing.strategies import label_images, markers, masked_reliefs


@given(label_images())
def test_a_label_image_passes_under_any_numbering(labels):
    testing.assert_covers(labels)
    testing.assert_same_partition(labels, -7 * labels)
    testing.assert_nests(labels, (labels + 1) // 2)


@given(masked_reliefs(), st.data())
def test_a_marker_lies_inside_the_mask(case, data):
    found = data.draw(markers(case[0].shape, case[1]))
    assert (found if case[1] is None else found[case[1]]).any()


@pytest.mark.parametrize(
    ("check", "arguments", "cause"),
    [
        (testing.assert_covers, ([[1, 0]],), "mask"),
        (testing.assert_covers, ([[1, 1]], [[1, 0]]), "mask"),
        (testing.assert_covers, ([[1, 3]],), "1..n"),
        (testing.assert_connected, (5 * np.eye(2),), "region 5.0 is in 2"),
        (testing.assert_nests, ([[1, 1]], [[1, 2]]), "region 1"),
        (testing.assert_same_partition, ([[1, 2]], [[3, 3]]), "region 3"),
        (testing.assert_same_partition, ([[0, 1]], [[1, 0]]), "unlabelled"),
    ],
)
def test_a_fault_is_named(check, arguments, cause):
    with pytest.raises(AssertionError, match=cause):
        check(*arguments)
