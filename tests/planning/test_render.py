from opreg.plan import Unit
from opreg.planning.render import Renderer


def test_a_damaged_compiled_template_is_dropped(tmp_path):
    template = tmp_path / "unit.j2"
    template.write_text("int value = {{ n }};")
    unit = Unit("unit.cpp", template, {"n": 3})
    renderer = Renderer(tmp_path / "cache")
    renderer.render(unit, {})
    renderer.save()
    (entry,) = (tmp_path / "cache").iterdir()
    assert b"int value" in entry.read_bytes()
    entry.write_bytes(entry.read_bytes().replace(b"int value", b"int valve"))
    assert Renderer(tmp_path / "cache").render(unit, {}) == "int value = 3;"
