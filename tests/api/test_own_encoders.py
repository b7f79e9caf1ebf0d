from tests.api.test_media import recording, send
from tests.media.onnx_models import write_tone_detector


def test_an_onnx_file_encodes_a_recording_in_windows_of_its_own_length(api, media_root):
    model = write_tone_detector(media_root / api.tenant / "a.onnx", [300, 700], 4000, 3)
    made = api.post("/collections", name="c", preset="sounds", model=str(model))
    feature = made["features"]["audio"]
    assert (feature["encoder"], feature["dim"], feature["sense"]) == ("onnx", 2, "audio")
    job = send(api, "/collections/c", {"a.wav": recording(300, 700, seconds_each=99)})
    assert api.result(job)["ingested"] == 1
    items = api.get("/collections/c/items", limit=1000)["items"]
    assert [(i["time"], i["end"]) for i in items] == [(at * 1.5, at * 1.5 + 3) for at in range(131)]
    for time, vector in {96: [1, 0], 99: [0, 1]}.items():
        item = api.get("/collections/c/items", id=f"a.wav#t={time}")
        assert [round(each, 3) for each in item["vectors"]["audio"]] == vector


def test_an_onnx_file_outside_the_model_roots_is_refused(api, tmp_path):
    model = write_tone_detector(tmp_path / "a.onnx", [300, 700], 1000, 1)
    body = {"name": "c", "features": {"v": {"model": str(model)}}}
    assert "WARMER_MODEL_ROOTS" in api.refused(403, "POST", "/collections", body)
