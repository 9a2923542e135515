from tools.gate_part import COUNT, part

NAMES = [f"op{number:02}" for number in range(50)]


def test_changed_operators_come_first_and_the_part_keeps_its_size():
    assert part(NAMES, {"op03", "gone"}, 48)[:4] == ["op03", "op48", "op49", "op00"]
    assert len(part(NAMES, set(NAMES), 7)) == COUNT


def test_the_parts_cover_the_catalogue():
    assert {name for start in range(0, 50, COUNT) for name in part(NAMES, set(), start)} == set(NAMES)
