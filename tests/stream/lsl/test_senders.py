from dataclasses import replace

import numpy as np
import pytest

from gazewire.stream.errors import GazewireError
from gazewire.stream.lsl.senders import recognise
from support.senders import SENDERS, Imitation, labelled


def read(sender, **settings):
    return recognise(sender.xml, **settings).gaze(np.array(sender.rows, float))


@pytest.mark.parametrize("key", [key for key, sender in SENDERS.items() if sender.units])
def test_each_screen_sender_is_read_without_settings(key):
    sender = SENDERS[key]
    assert recognise(sender.xml).units == sender.units
    np.testing.assert_array_equal(read(sender)[:, :2], sender.gaze)
    assert np.isnan(read(sender)[:, 2]).all()


@pytest.mark.parametrize("settings", [{}, {"x": 0, "y": 1, "units": "pixels"}])
@pytest.mark.parametrize("key", ["pupil-labs", "neon"])
def test_scene_camera_gaze_is_refused(key, settings):
    with pytest.raises(GazewireError, match="scene camera"):
        read(SENDERS[key], **settings)


def test_pupil_capture_is_refused_by_name_or_by_metadata():
    renamed = Imitation("mine", "Gaze", 0, labelled("x y", coordinate_system="world"), [[1, 2]])
    for sender in (SENDERS["pupil-capture"], renamed):
        with pytest.raises(GazewireError, match="scene camera"):
            read(sender)


def test_units_are_never_guessed():
    unknown = replace(SENDERS["tobii-4c"], name="mine")
    with pytest.raises(GazewireError, match="set `units`"):
        read(unknown)
    assert recognise(unknown.xml, units="pixels").units == "pixels"
    with pytest.raises(GazewireError, match="'degrees'"):
        read(Imitation("mine", "Gaze", 0, labelled("x y", unit="degrees"), [[1, 2]]))


def test_channels_are_chosen_by_label_or_number():
    sender = Imitation("mine", "Gaze", 0, labelled("a B duration", unit="px"), [[1, 2, 0.25]])
    with pytest.raises(GazewireError, match="set `x` and `y`"):
        read(sender)
    with pytest.raises(GazewireError, match="no channel 3"):
        read(sender, x=0, y=3)
    assert read(sender, x="b", y=0).tolist() == [[2, 1, 0.25]]


def test_one_chosen_eye_keeps_its_lost_code():
    gaze = read(SENDERS["eyelink"], x="leftEyeX", y="leftEyeY")
    np.testing.assert_array_equal(gaze[:, 0], [100, np.nan, np.nan])


def test_a_duration_is_read_in_its_own_unit():
    def fixations(unit):
        channels = [*labelled("x y", unit="px"), *labelled("duration", unit=unit)]
        return Imitation("mine", "Gaze", 0, channels, [[1, 2, 250]])

    assert read(fixations("Milliseconds")).tolist() == [[1, 2, 0.25]]
    with pytest.raises(GazewireError, match="`duration` in 'frames'"):
        read(fixations("frames"))


@pytest.mark.parametrize("settings", [{}, {"x": 0, "y": 1}])
def test_eyelinks_code_for_lost_gaze_holds_under_any_name(settings):
    channels = labelled("leftEyeX leftEyeY rightEyeX rightEyeY", unit="px")
    renamed = Imitation("seat-1", "Gaze", 0, channels, [[-32768, -32768, 500, 300]])
    expected = [np.nan, np.nan] if settings else [500, 300]
    np.testing.assert_array_equal(read(renamed, **settings)[0, :2], expected)
    assert recognise(renamed.xml, **settings).plain_point(renamed.rows[0]) is None
