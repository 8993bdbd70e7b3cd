import numpy as np
import pytest

import flowbss as fb
from flowbss import documents
from flowbss.arrays import Array, load_array
from flowbss.errors import FlowbssError
from support.mixtures import scene

POINTS = [[-0.018, 0.005, 0], [0.018, 0, 0.0125], [0, 0.04, 0]]


def load(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_array(name, tmp_path)


def test_phone_and_circle():
    assert load_array("phone").distances[0, 1] == pytest.approx(0.036)
    ring = load_array("circle").points @ [1, 1j, 0]
    assert ring == pytest.approx(0.0463 * np.exp(1j * np.arange(6) * np.pi / 3), abs=1e-6)


def test_dhma_has_ten_faces_of_a_dodecahedron():
    array = load_array("dhma")
    assert np.linalg.norm(array.points - array.centre, axis=1) == pytest.approx(0.035, abs=1e-6)
    assert list(array.faces) == list(np.repeat(range(10), 6))
    normals = array.points[::6] / 0.035
    assert (normals * np.roll(normals, 1, 0)).sum(1) == pytest.approx(5**-0.5, abs=1e-4)
    assert array.distances[6, 7:12] == pytest.approx(0.007, abs=2e-4)


def test_the_centre_of_a_sphere_is_not_the_mean_of_its_microphones():
    cap = load_array("dhma").points[:18] + np.array([0.1, 0.2, 0.3])
    array = Array(version=1, positions=cap.tolist(), body="rigid_sphere")
    assert array.centre == pytest.approx([0.1, 0.2, 0.3], abs=1e-5)


def test_z_may_be_left_out(tmp_path):
    array = load(tmp_path, "a.yaml", "version: 1\npositions: [[-0.018, 0], [0.018, 0]]")
    assert array.positions == load_array("phone").positions


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"positions": [[0, 0]]}, "2 to 256 microphones, not 1"),
        ({"positions": [[n / 100, 0] for n in range(257)]}, "not 257"),
        ({"positions": [*POINTS, POINTS[1]]}, "2 and 4 coincide"),
        ({"positions": [[0, 0], [3.6, 0]]}, "centimetres"),
        ({"positions": [[0, 0], [36, 0]]}, "millimetres"),
        ({"positions": [[0, 0], [0.00036, 0]]}, "only 0.36 mm"),
        ({"positions": (load_array("dhma").points * 100).tolist()}, "centimetres"),
        ({"positions": (load_array("dhma").points * 1000).tolist()}, "millimetres"),
        ({"positions": [[0, 0], [0, 18, 0, 0]]}, r"positions.1: it should be \[x, y\]"),
        ({"groups": [[0, 1], [2]]}, "no microphone 0"),
        ({"groups": [[1, 2]]}, "3 is listed 0 times"),
        ({"groups": [[1, 2], [2, 3]]}, "2 is listed 2 times"),
        ({"positions": [*load_array("circle").points.tolist(), [0, 0]], "body": "rigid_sphere"}, "7 is 46.3"),
    ],
)
def test_impossible_geometry_is_refused(tmp_path, data, message):
    with pytest.raises(FlowbssError, match=message):
        load(tmp_path, "a.yaml", documents.dump({"version": 1, "positions": POINTS} | data))


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n-0.018,0.005,0\n0.018,0,0.0125\n0,0.04,0\n",
        "\ufeffX;Y;Z\r\n-0,018;0,005;0\r\n;;\r\n0,018;0;0,0125\r\n0;0,04;0\r\n\r\n",
        "-0.018\t0.005\t0\n1.8E-02\t0\t0.0125\n0\t.04\t0",
        "My array,,,\n\n1,-0.018,0.005,0\n2,0.018,0,0.0125\n3,0,0.04,0",
        "left,-0.018,0.005,0\nright,0.018,0,0.0125\nfront,0,0.04,0",
        "Rig, 2024\nz (mm),name,x (mm),y [cm]\n0,a,-18,0.5\n12.5,b,18,0\n0,c,0,4",
        '"x_mm","y_mm","z_mm"\n"-18","5","0"\n"18","0","12,5"\n"0","40","0"',
        "-18 mm,5 mm,0\n18 mm,0,12.5 mm\n0,4 cm,0",
        "# x y z\n-0.018  0.005 0\n 0.018  0 0.0125\n0 0.04 0",
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    assert load(tmp_path, "a.CSV", text).points.tolist() == POINTS


def test_csv_groups(tmp_path):
    array = load(tmp_path, "a.csv", "Face,x,y\ntop,0,0\nside,0.01,0\nTop.,0.02,0")
    assert array.groups == ((1, 3), (2,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0,0\n0.1,abc", "a.csv:3: column 2 is 'abc'"),
        ("0,O,0\n0.1,0,0\n0.2,0,0", "a.csv:1: column 2 is 'O'"),
        ("x,y,z\n0,0,0\n0.1,0,", "a.csv:3: column 3 is empty"),
        ("x,y\n0,0\n0,018,0", "a.csv:3: this row has more cells"),
        ("x;y\n0.5;0\n1,234;0", "a.csv:3: .*decimal comma"),
        ("0,0,0,1\n0.1,0,0,2", "a.csv:1: it is not clear"),
        ("azimuth,radius\n0,0.1\n0.5,0.1", "a.csv:1: this header names no x and y"),
        ("x,y,height\n0,0,0\n0.1,0,0.1", "'height' may be z"),
        ("x (mm),y\n0,0\n36,0", "only some"),
        ("x (ft),y (ft)\n0,0\n0.1,0", "'ft' is not a known unit"),
        ("channel,x,y\n2,0,0\n1,0.1,0", "a.csv:3: microphone 1 follows 2"),
        ("x,y,group\n0,0,a\n0.1,0,", "a.csv:3: the group is empty"),
        ("x,y\n0,0\n36,0", "millimetres"),
        ("name,x,y\na,0.1,0\nb,0.2,0\nTotal,0.3,0", "a.csv:4: this row is a summary"),
        ("", "fewer than two"),
        ("x,y\n0,0\n0.1,0".encode("utf-16"), "UTF-8"),
    ],
)
def test_ambiguous_csv_is_refused(tmp_path, text, message):
    with pytest.raises(FlowbssError, match=message):
        load(tmp_path, "a.csv", text)


def test_acoular_xml(tmp_path):
    elements = "".join(f'<pos Name="Point" x="{x} " y="{y}" z="{z}"/>\n' for x, y, z in POINTS)
    text = f'<?xml version="1.1" encoding="utf-8"?><MicArray name="three"><!-- m -->{elements}</MicArray>'
    assert load(tmp_path, "a.xml", text).points.tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY e "0">]><a><pos x="&e;" y="0" z="0"/></a>', "DOCTYPE"),
        ('<a>\n<pos x="0" y="0"/></a>', "a.xml:2: this <pos> has no z"),
        ('<a><pos x="0" y="0" z="0"/>\n<pos x="nan" y="0" z="0"/></a>', "a.xml:2: .*finite"),
        ("<a><pos", "not valid XML"),
        ("<a/>", "no <pos>"),
    ],
)
def test_bad_xml_is_refused(tmp_path, text, message):
    with pytest.raises(FlowbssError, match=message):
        load(tmp_path, "a.xml", text)


@pytest.mark.parametrize(
    "positions", [[[1.4, 0], [2.4, 0]], [[1.15, 0], [4.15, 0]], [[-1, 0], [1, 0], [0, 1.5]]]
)
def test_spaced_microphones_are_no_mistake_in_units(positions):
    assert Array(version=1, positions=positions).points[:, :2].tolist() == positions


def test_coherence_over_faces_is_the_mean_of_each_kind_of_pair():
    array = Array(version=1, positions=np.eye(4, 3) / 20, groups=[[1, 3], [2, 4]])
    rng = np.random.default_rng(0)
    x = rng.standard_normal((3, 4, 6)) + 1j * rng.standard_normal((3, 4, 6))
    x[2] = 0

    def mean(k, pairs):
        unit = x[k] / np.linalg.norm(x[k], axis=1, keepdims=True)
        return np.mean([abs(np.vdot(unit[i], unit[j])) ** 2 for i, j in pairs])

    kinds = [(0, 1), (0, 3), (1, 2), (2, 3)], [(0, 2), (1, 3)]
    found = array.face_means(array.coherence(x @ x.conj().transpose(0, 2, 1)))
    np.testing.assert_allclose(found, [[mean(0, pairs), mean(1, pairs), 0] for pairs in kinds])
    assert array.has_faces and not load_array("circle").has_faces


@pytest.mark.parametrize(("spacing", "doubted"), [(0.018, False), (1.8, True)])
def test_a_run_doubts_a_pair_that_may_be_typed_in_centimetres(spacing, doubted):
    made = scene()
    graph = fb.load("duet", {"input.array": {"version": 1, "positions": [[0, 0], [spacing, 0]]}})
    notes = " ".join(graph.run(made.mix, made.rate).notes)
    assert ("1.8 m apart" in notes and "centimetres" in notes) == doubted
