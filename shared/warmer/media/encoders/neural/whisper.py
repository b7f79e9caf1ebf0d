"""Writes down what is said in a sound. Imported only in its own child process.

Whisper invents text for silence and noise, and its own estimate of whether there is speech often
misses that. So it is given only the utterances that Silero's voice detector finds.
"""

import os
import zlib
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers

from warmer.media.encoders.neural import devices
from warmer.media.encoders.neural.model import loading
from warmer.media.records import Cue
from warmer.media.signals import SAMPLE_RATE, Samples

UTTERANCE_SECONDS = 29  # Whisper takes 30
PAUSE_SECONDS = 1  # which ends an utterance
SHORTEST_SECONDS = 0.7  # the detector takes some barks and sneezes for a word
PAD_SECONDS = 0.2  # the detector is late for soft beginnings, and early for soft ends
NO_SPEECH, LOOP_RATIO = 0.6, 2.4  # as in OpenAI's own transcriber
TOKENS_PER_SECOND = 16  # more than fast speech needs in any script; a loop ends there


class Transcriber:
    def __init__(self, name: str, device: str, silero_vad: Any) -> None:
        self._detector = silero_vad.load_silero_vad(sequence=True)
        self._detect = silero_vad.get_speech_timestamps_sequence
        self._device = device
        self._dtype = torch.bfloat16 if devices.has_bfloat16(device) else torch.float32
        self._processor = transformers.WhisperProcessor.from_pretrained(name)
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
            name, dtype=self._dtype, attn_implementation=None
        ).to(device)

    def transcribe(self, samples: Samples, before: float) -> tuple[list[Cue], float]:
        """The utterances that begin `before` this second, and the second at which the last ends."""
        found = self._detect(
            samples,
            self._detector,
            max_speech_duration_s=UTTERANCE_SECONDS,
            min_speech_duration_ms=round(SHORTEST_SECONDS * 1000),
            min_silence_duration_ms=PAUSE_SECONDS * 1000,
            speech_pad_ms=round(PAD_SECONDS * 1000),
        )
        cues, reached = [], 0.0
        for start, end in ((each["start"], each["end"]) for each in found):
            if start / SAMPLE_RATE < before:
                cues += self._utterance(samples[start:end], start / SAMPLE_RATE)
                reached = end / SAMPLE_RATE
        return cues, reached

    def _utterance(self, samples: Samples, start: float) -> list[Cue]:
        seconds = len(samples) / SAMPLE_RATE
        found = self._processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        features = found.input_features.to(self._device, self._dtype)
        with torch.inference_mode():
            no_speech, language = self._first_token(features)
            if no_speech > NO_SPEECH:
                return []
            output: Any = self._model.generate(
                features,
                language=language,
                return_timestamps=True,
                return_segments=True,
                max_new_tokens=min(440, 16 + round(TOKENS_PER_SECOND * seconds)),
            )
        cues = []
        for segment in output["segments"][0]:
            text = self._processor.decode(segment["tokens"], skip_special_tokens=True).strip()
            first, last = np.minimum([float(segment["start"]), float(segment["end"])], seconds)
            if first < last and _is_words(text):
                cues.append(
                    Cue(round(start + float(first), 2), round(start + float(last), 2), text)
                )
        return cues

    def _first_token(self, features: Any) -> tuple[float, str | None]:
        """The chance that there is no speech, and the language unless the model knows just one."""
        tokens = self._model.generation_config
        start = torch.tensor([[tokens.decoder_start_token_id]], device=self._device)
        chances = self._model(features, decoder_input_ids=start).logits[0, 0].float().softmax(-1)
        languages = tokens.lang_to_id if tokens.is_multilingual else {}
        language = max(languages, key=lambda name: chances[languages[name]], default=None)
        # The token for no speech has two names, but always comes just before this one.
        return float(chances[tokens.no_timestamps_token_id - 1]), language


def _is_words(text: str) -> bool:
    """Neither marks alone, nor the loop into which Whisper falls on a cry or a laugh."""
    data = text.encode()
    return any(map(str.isalnum, text)) and len(data) <= LOOP_RATIO * len(zlib.compress(data))


@cache
def load(name: str, device: str) -> Transcriber:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # which that import has set to one
    with loading(name, "a Whisper model"):
        return Transcriber(name, devices.choose_device(device), silero_vad)
