import pytest

from warmer.readers.subtitle_files import SubtitleFiles

SRT = "1\n00:00:01,000 --> 00:00:02,500\n{}\n\n2\n00:00:04,000 --> 00:00:05,000\nThe end\n"
VTT = """WEBVTT - a title
Kind: captions

NOTE not said

intro
00:01.000 --> 00:02.500 align:start position:0%
<v Ann>Café<00:00:01.500><c> &amp; tea,</c>
1 &lt; 2

00:00:04.000 --> 00:00:05.000
The end"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:04.00,0:00:05.00,Default,,0,0,0,,The\hend
Comment: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,not said
Dialogue: 0,0:00:01.00,0:00:02.00,Sign,,0,0,0,,{\an7\p1}m 0 0 l 100 0{\p0}
Dialogue: 0,0:00:01.00,0:00:02.50,Default,Ann,0,0,0,,{\i1}Café & tea,{\i0}\N1 < 2
"""
PLAIN = "Café & tea, 1 < 2"
STYLED = SRT.format('{\\an8}<i>Café</i> & <font color="red">tea,</font>\n1 < 2')


def read(folder, content, encoding=None):
    (folder / "a.srt").write_bytes(content)
    files = SubtitleFiles(folder, ["a.srt"], ["a.mp4"], encoding)
    return files.read("a.mp4"), files.notes


@pytest.mark.parametrize(
    "content",
    [
        STYLED.encode(),
        ("\n\n" + STYLED).replace("\n", "\r\n").encode("utf-8-sig"),
        STYLED.replace("\n", "\r").encode(),
        STYLED.replace(",000", ".000").replace("\n\n", "\n").encode("utf-16"),
        SRT.removeprefix("1\n").replace("\n2\n", "\n").format(PLAIN).encode(),
        VTT.encode("utf-8-sig"),
        ASS.encode(),
    ],
    ids=["srt", "windows", "old mac", "utf-16", "unnumbered", "vtt", "ass"],
)
def test_subtitles_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == ([(1, 2.5, PLAIN), (4, 5, "The end")], [])


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Où est le café ? Il était très près de la fenêtre, à côté du théâtre.", "cp1252"),
        ("Моя бабушка держала пчёл за старой мельницей.", "cp1251"),
    ],
)
def test_another_encoding_is_guessed_aloud_unless_it_is_given(tmp_path, line, encoding):
    content = SRT.format(line).encode(encoding)
    cues, (note,) = read(tmp_path, content)
    assert cues[0].text == line and "is not UTF-8" in note
    assert read(tmp_path, content, encoding) == (cues, [])


def test_what_is_no_subtitles_is_named(tmp_path):
    cues, (note,) = read(tmp_path, b"ffconcat version 1.0\nfile b.srt\n")
    assert not cues and "a.srt cannot be read" in note


@pytest.mark.parametrize(
    ("name", "owners"),
    [
        ("A.en.SRT", ["a.mp4", "a.mkv"]),
        ("a.mkv.vtt", ["a.mkv"]),
        ("a.2.pt-BR.ass", ["a.2.mp4"]),
        ("Subs/a.de.srt", ["a.mp4", "a.mkv"]),
        ("a.en.forced.srt", []),
        ("ab.srt", []),
        ("other/a.srt", []),
    ],
)
def test_subtitles_belong_to_the_longest_start_of_their_name(tmp_path, name, owners):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(SRT.format("Hello"))
    media = ["a.mp4", "a.mkv", "a.2.mp4"]
    files = SubtitleFiles(tmp_path, [name], media)
    assert [each for each in media if files.read(each)] == owners
