import re

from support.ros import node_command


def test_the_demo_maps_localizes_and_leaves_a_picture(ros, tmp_path):
    demo = ros.run([node_command("indoor-rem")[0], "demo", "-o", tmp_path / "out", "--speedup=40"])
    assert demo.wait(300) == 0, demo.output
    assert 0 < float(re.search(r"map error +([\d.]+) dB", demo.output)[1]) < 8
    located = re.search(r"localization error +([\d.]+) m mean.* over \d{3,} scans", demo.output)
    assert 0 < float(located[1]) < 1.5
    assert (tmp_path / "out" / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    before, promised, after = map(
        int, re.search(r"(\d+)% before, (\d+)% predicted, (\d+)% on", demo.output).groups()
    )
    assert after > before + 5 and abs(promised - after) <= 5
    assert ",new," in (tmp_path / "out" / "with-advice" / "changes.csv").read_text()
